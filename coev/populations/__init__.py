"""Many agents at once: tournaments between them, and leagues that train them against each other."""
