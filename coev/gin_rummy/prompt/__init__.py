"""A hand in words, for people and language models."""
