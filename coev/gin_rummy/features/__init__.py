"""What networks are shown of a hand."""
