"""Where `fn.cache` keeps its values: in memory, or in a folder."""
