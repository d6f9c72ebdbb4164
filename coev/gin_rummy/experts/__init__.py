"""The two fixed players that agents are graded against."""
