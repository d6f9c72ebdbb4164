"""Adds what a model's server, SLURM and the belief leave behind to a folder from make.py. It needs SLURM and root:

PYTHONPATH=tests/llm:tests/sweeps python tests/stored/make_service_files.py FOLDER
"""

import json
import os
import shutil
import sys
from contextlib import closing
from pathlib import Path

from fingerprints import belief_fingerprint
from llm_tools import REPOSITORY, Scripted, spec
from loopback_slurm import jobs, loopback_cluster, say
from making import coev, forget_workdir
from sweep_tools import wait_for

from coev import evaluate
from coev.sweep.cluster.watchdog import poll

os.chdir(sys.argv[1])
with closing(Scripted()) as server:
    grade = evaluate(spec(host=server.url, cache="llm-cache"), "simple", games=2)
    model = spec(host=server.url, cache="off")
    coev(f"llm pairs {model} dataset.safetensors --pairs 20 --out pairs.jsonl")

shutil.copy(REPOSITORY / "coev/gin_rummy/belief/weights/gin.safetensors", "belief.safetensors")
expected = {"llm_mean_length": grade.mean_length, "belief": belief_fingerprint("belief.safetensors")}
Path("services.json").write_text(json.dumps(expected))

Path("cluster.toml").write_text('[slurm]\npartition = "closed"\n[cells.only]\n')
with loopback_cluster(os.environ.__setitem__):
    coev("sweep run cluster.toml --out cluster --slurm")
    say("scancel", "--me")
    wait_for(lambda: not jobs())
    poll(Path("cluster"))
forget_workdir("cluster")
for path in list(Path("cluster").rglob("*")):
    if path.is_file() and path.name not in ("sweep.json", "jobs.json"):  # The scripts hold this machine's paths.
        path.unlink()
