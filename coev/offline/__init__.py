"""Learning from recorded games: datasets, imitation, offline RL and state embeddings."""
