from opdex.schema.values import DTYPES

REAL = tuple(name for name in DTYPES if not name.startswith("complex"))
INTEGERS = tuple(name for name in DTYPES if "int" in name)
