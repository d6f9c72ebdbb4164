#!/bin/bash
# One run on many cores or nodes, a process to a task. Submit from the repository, with coev's environment active:
#
#   sbatch slurm/train.slurm --steps 1e8 --out runs/large
#   sbatch --nodes=2 --ntasks=64 slurm/train.slurm agents/ace.toml --set n_envs=32768 --set batch_size=16384 --out runs/larger
#
# Options after the script's name are those of `coev train`. Submitted again, it resumes, with any number of tasks.
#SBATCH --job-name=coev-train
#SBATCH --time=04:00:00
#SBATCH --ntasks=8
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=1500M
#SBATCH --signal=USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append

export MASTER_ADDR=${MASTER_ADDR:-$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)}
export MASTER_PORT=${MASTER_PORT:-$((20000 + SLURM_JOB_ID % 10000))}
export WORLD_SIZE=$SLURM_NTASKS

# Once a task has ended, --wait gives the leader time to save, and then ends any that are left.
srun --wait=15 --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    bash -c 'RANK=$SLURM_PROCID exec "$@"' task "${PYTHON:-python}" -m coev train "$@"
status=$?
if ((status == 128 + $(kill -l USR1))); then scontrol requeue "$SLURM_JOB_ID"; fi
exit $status
