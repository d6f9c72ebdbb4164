"""Networks that are built around the cards."""
