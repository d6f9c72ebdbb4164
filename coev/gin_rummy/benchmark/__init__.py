"""The public benchmark, and how the shipped agents do in it."""
