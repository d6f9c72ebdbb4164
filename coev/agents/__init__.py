"""Agents: a batch of views in, a batch of legal actions out."""
