"""E2AP and its service models, to and from bytes. Nothing here does I/O, and all of it must stay on one thread."""
