"""The web game: a server that steps the engine, and a static page that only draws what it is sent."""
