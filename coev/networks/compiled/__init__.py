"""Compiled passes for small networks, on which torch spends more time between its products than in them."""
