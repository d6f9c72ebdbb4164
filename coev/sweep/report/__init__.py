"""Results to rankings, pages, tables and figures."""
