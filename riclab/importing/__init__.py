"""Makes a recording from a field log, by a map of its columns."""
