from tests.runtime.demo import demo_operators  # noqa: F401
