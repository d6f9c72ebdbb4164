#!/bin/bash
# The whole study on one node, a run to a core. Submit from the repository, with coev's environment active:
#
#   sbatch slurm/study.slurm
#   sbatch --cpus-per-task=64 --time=2-0 slurm/study.slurm curriculum stacked --scale 12
#
# Submitted again, it goes on from where it stopped. To spread one grid over many nodes, use `coev sweep run --slurm`.
#SBATCH --job-name=coev-study
#SBATCH --time=04:00:00
#SBATCH --cpus-per-task=16
#SBATCH --mem-per-cpu=1500M
#SBATCH --open-mode=append

exec "${PYTHON:-python}" sweep/study.py "$@"
