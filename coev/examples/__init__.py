"""Short, complete programs. Run one with `python -m coev.examples.NAME`."""
