"""The one evaluation loop, and its statistics."""
