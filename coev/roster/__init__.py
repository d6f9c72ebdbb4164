"""Names and specs to agents, and the entry points that take them."""
