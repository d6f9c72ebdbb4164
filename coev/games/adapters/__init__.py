"""The batched-game interface for PettingZoo envs and OpenSpiel games."""
