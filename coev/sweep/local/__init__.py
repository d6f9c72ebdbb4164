"""Running a sweep on this machine."""
