from ..hint import Hint

HINTS = {
    "cache": Hint(
        not_compared="DALI has none. tests/runtime/cache holds graphs with it against the same graphs without.",
        not_timed="It needs a reader before it: see tools/benchmarks/cache.py.",
    )
}
