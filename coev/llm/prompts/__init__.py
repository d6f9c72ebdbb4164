"""Positions to questions, and replies to moves."""
