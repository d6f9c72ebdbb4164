"""Our games as PettingZoo envs."""
