#!/bin/bash
# Submits a master and an array of workers, having made the registry and its token if they are new.
#
#   slurm/llm_launch.sh REGISTRY MODEL WORKERS [sbatch options for the workers]
#   slurm/llm_launch.sh ~/llm-registry qwen2.5:7b 8 --gres=gpu:1 --partition=gpu
#
# sbatch's own variables, such as SBATCH_ACCOUNT and SBATCH_PARTITION, reach both.
set -euo pipefail

if [[ $# -lt 3 || ! $3 =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: $0 REGISTRY MODEL WORKERS [sbatch options for the workers]" >&2
    exit 2
fi
export REGISTRY=$1 MODEL=$2
here=$(dirname "$0")

(
    umask 077
    mkdir -p -- "$REGISTRY"
    [[ -s $REGISTRY/token ]] || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' >"$REGISTRY/token"
)

# With --clusters, sbatch answers "ID;CLUSTER", and the id alone would be another job's.
cancel_command() { echo "scancel ${1/;/ --clusters=}"; }

# The workers go first, since theirs are the options that sbatch may refuse.
workers=$(sbatch --parsable --array="1-$3" "${@:4}" "$here/llm_worker.slurm")
master=$(sbatch --parsable "$here/llm_master.slurm") || {
    $(cancel_command "$workers")
    exit 1
}
stop="scancel $master $workers"
[[ $stop != *";"* ]] || stop="$(cancel_command "$master"); $(cancel_command "$workers")"
echo "The master is job ${master%%;*} and the workers are job ${workers%%;*}. Stop them with: $stop"
