#!/bin/bash
# The three-stage curriculum, against the model of a registry. It waits for the master and a warm worker.
# Submit from the repository. Options after the script's name are three_stage.py's:
#
#   REGISTRY=~/llm-registry MODEL=qwen2.5:7b sbatch slurm/llm_train.slurm --out runs/live
#
# LLM_OPTIONS adds options of the agent, as in LLM_OPTIONS=concurrency=64,think=low. The same command again resumes.
#SBATCH --job-name=coev-llm-train
#SBATCH --time=12:00:00
#SBATCH --mem=4G
#SBATCH --cpus-per-task=2
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

llm="llm:model=${MODEL:?name one},registry=${REGISTRY:?name a shared folder},wait=${WAIT:-3600}"

exec "${PYTHON:-python}" curriculum/three_stage.py --llm "$llm${LLM_OPTIONS:+,$LLM_OPTIONS}" "$@"
