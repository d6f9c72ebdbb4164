"""Where coev meets stable-baselines3 and sb3-contrib, which do the learning."""
