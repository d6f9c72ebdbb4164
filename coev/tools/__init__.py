"""Programs that write coev's own files or measure its insides. In a checkout, run `python -m coev.tools.NAME`."""
