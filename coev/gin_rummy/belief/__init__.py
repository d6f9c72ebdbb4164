"""A learned belief about the rival's cards."""
