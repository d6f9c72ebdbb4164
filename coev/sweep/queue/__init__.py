"""What a sweep has in the queue of SLURM, and how it stands there."""
