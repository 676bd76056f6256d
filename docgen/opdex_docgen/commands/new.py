"""`opdex new`."""

import click


@click.command("new")
@click.argument("name")
@click.option("--native", is_flag=True, help="Write the kernels in C++ and CUDA, not with NumPy and CuPy.")
def command(name: str, native: bool) -> None:
    """Write a plugin package in ./NAME, with one operator, tests, docs, stubs and a CI workflow.

    Its module, and its place under fn, is NAME in lower case, with underscores for hyphens.
    """
    from ..scaffold import write_plugin

    click.echo(write_plugin(name, native=native), nl=False)
