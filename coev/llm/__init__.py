"""A language model as an agent, and the master and workers that serve one to many jobs."""
