"""Running the runs of a sweep, one process each."""
