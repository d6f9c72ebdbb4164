"""The master and workers that serve one model to many jobs."""
