"""Asking a model on a server."""
