#!/bin/bash
# The master of a registry. llm_launch.sh submits it with its workers; docs/llm-serving.md has the rest.
#
#   REGISTRY=~/llm-registry sbatch slurm/llm_master.slurm --queue 2000
#
# It needs a token: COEV_LLM_TOKEN, or the file `token` in the registry.
#SBATCH --job-name=coev-llm-master
#SBATCH --time=12:00:00
#SBATCH --mem=1G
#SBATCH --cpus-per-task=1
#SBATCH --requeue
#SBATCH --open-mode=append

# exec, so that the signals reach the master and the job's state is the master's.
exec "${PYTHON:-python}" -m coev llm master --registry "${REGISTRY:?name a shared folder}" \
    --host "${LISTEN:-0.0.0.0}" --port 0 "$@"
