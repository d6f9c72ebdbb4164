#!/bin/bash
# The watchdog of an array that curriculum.slurm runs. Give it the array's id, and the same GRID, OUT and options:
#
#   sbatch slurm/watchdog.slurm "$(sbatch --parsable --array=0-29%10 slurm/curriculum.slurm)"
#
# It queues its own successor, so its time limit does not matter. `coev sweep run --slurm` needs neither script.
#SBATCH --job-name=coev-sweep
#SBATCH --time=04:00:00
#SBATCH --mem=2G
#SBATCH --open-mode=append

GRID=${GRID:-sweep/curriculum.toml}
OUT=${OUT:-runs/$(basename "$GRID" .toml)}

exec "${PYTHON:-python}" -m coev sweep watch "$OUT" --renew --grid "$GRID" --array "${1:?give the id of the array}" "${@:2}"
