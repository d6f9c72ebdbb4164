#!/bin/bash
# Each task of the array is one worker. GPUs are sbatch's to give:
#
#   REGISTRY=~/llm-registry MODEL=qwen2.5:7b sbatch --array=0-7 --gres=gpu:1 slurm/llm_worker.slurm --parallel 4
#
# STAGE is the node's own disk, to which the weights are copied first. STAGE= (empty) loads them where they are.
#SBATCH --job-name=coev-llm-worker
#SBATCH --time=12:00:00
#SBATCH --mem=24G
#SBATCH --cpus-per-task=4
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append

STAGE=${STAGE-${SLURM_TMPDIR:-${TMPDIR:-/tmp}}}

# Left to itself, Ollama starts a thread for every core of the node, whatever the job was given.
exec "${PYTHON:-python}" -m coev llm worker --registry "${REGISTRY:?name a shared folder}" --model "${MODEL:?name one}" \
    --host "${LISTEN:-0.0.0.0}" --threads "${SLURM_CPUS_PER_TASK:-1}" ${STAGE:+--stage "$STAGE"} "$@"
