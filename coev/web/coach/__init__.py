"""The coach: what it advises during a hand, and what it makes of one afterwards."""
