"""Sweeps: one grid of runs, launched on this machine or on SLURM, and the report on its results."""
