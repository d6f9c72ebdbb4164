"""Where a run's metrics go: its folder, the terminal, TensorBoard and Weights & Biases."""
