#!/bin/bash
# Task N of the array trains run N of a grid. Submit from the repository, with coev's environment active:
#
#   sbatch --array=0-29%10 slurm/curriculum.slurm
#   GRID=mine.toml OUT=runs/my-sweep sbatch --array=0-5 --partition=long slurm/curriculum.slurm --scale 6
#
# Options before the script's name are sbatch's, and override the lines below. docs/slurm.md has the rest.
#SBATCH --job-name=coev-sweep
#SBATCH --time=04:00:00
#SBATCH --mem=2G
#SBATCH --cpus-per-task=1
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append

GRID=${GRID:-sweep/curriculum.toml}
OUT=${OUT:-runs/$(basename "$GRID" .toml)}

# exec, so that the signals reach the run and the job's state is the run's.
exec "${PYTHON:-python}" -m coev sweep task "$OUT" "${SLURM_ARRAY_TASK_ID:?submit with --array}" --slurm --grid "$GRID" "$@"
