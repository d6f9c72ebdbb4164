"""All that is Gin Rummy. It plugs into the rest through `game.py`, as a user's own game does."""
