"""coev's own PPO, for what stable-baselines3 cannot do: learn from every seat, and keep a rollout on a GPU."""
