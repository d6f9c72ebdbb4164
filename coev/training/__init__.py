"""Training: the config, the VecEnv, the masked learners, and the run folder."""
