"""A Sphinx extension whose `command-line` directive documents a click group from the commands themselves."""

import inspect
import pkgutil

import click
from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import ExtensionMetadata

from ..markup.model import code_block


def _help_blocks(command: click.Command) -> list[nodes.Node]:
    paragraphs = inspect.cleandoc(command.help or "").partition("\f")[0].split("\n\n")
    # In click's help, \b keeps a paragraph's lines as they are.
    return [
        code_block(text[1:].strip("\n")) if text[0] == "\b" else nodes.paragraph("", text)
        for text in paragraphs
        if text
    ]


def _options(context: click.Context) -> list[nodes.Node]:
    options = nodes.definition_list(classes=["opdex-fields"])
    records = (option.get_help_record(context) for option in context.command.params if isinstance(option, click.Option))
    for flags, words in filter(None, records):
        term = nodes.term("", "", nodes.literal("", flags))
        options += nodes.definition_list_item("", term, nodes.definition("", nodes.paragraph("", words)))
    return [options] if options.children else []


class CommandLine(SphinxDirective):
    required_arguments = 1
    option_spec = {"program": directives.unchanged_required}

    def run(self) -> list[nodes.Node]:
        group: click.Group = pkgutil.resolve_name(self.arguments[0])
        top = click.Context(group, info_name=self.options.get("program", group.name))
        found = _help_blocks(group)
        self.env.note_reread()  # A new command is a new file, which no list of dependencies would hold.
        for name in group.list_commands(top):
            command = group.get_command(top, name)
            if command is None or command.hidden:
                continue
            context = click.Context(command, top, name)
            title = context.command_path
            usage = code_block(" ".join((title, *command.collect_usage_pieces(context))))
            section = nodes.section("", nodes.title("", title), usage, *_help_blocks(command), *_options(context))
            section["names"].append(nodes.make_id(title))
            self.state.document.note_explicit_target(section)
            found.append(section)
        return found


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_directive("command-line", CommandLine)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
