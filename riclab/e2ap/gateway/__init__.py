"""Real E2 nodes as one network of riclab's. Only `serving` does I/O."""
