"""Running a sweep on SLURM: the launch, the job scripts and the watchdog."""
