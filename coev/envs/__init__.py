"""Games: the batched interface, compiled Gin Rummy, and adapters for other games."""
