"""Stores small files in every format, for later releases to open: python tests/stored/make.py NEW_FOLDER

Run it when a format or the features get a new version, and then make_service_files.py on the same folder. Never edit or
remake a file that has been released.
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from fingerprints import fingerprint
from making import Stop, coev, forget_workdir, stop

from coev import CoevConfig, train

SMALL = "total_steps = 256\nn_envs = 8\ncurve_points = 1\nselection_games = 4\neval_games = 20\nthreads = 1\n"
NETWORKS = {
    "scorer": "{ hidden = [4], belief = true, privileged_critic = true }",
    "planes": '{ kind = "mlp", hidden = [2], embedding = { file = "embedding.safetensors" } }',
    "lstm": '{ kind = "lstm", hidden = [2, 2] }',
    **{kind: f'{{ kind = "{kind}", hidden = [4], shared = true }}' for kind in ("conv", "deepsets", "attention")},
}

Path(sys.argv[1]).mkdir()
os.chdir(sys.argv[1])
coev("record simple random --games 10 --out dataset.safetensors")
coev("embed dataset.safetensors --set hidden=[2] --set epochs=1 --out embedding.safetensors")

Path("recipe.toml").write_text(f"{SMALL}checkpoint_seconds = 0\nnetwork.hidden = [4]\n")
with suppress(Stop):
    train(CoevConfig.from_recipe("recipe.toml", out_dir="unfinished"), progress=False, on_update=stop)

cells = "".join(f"[cells.{name}]\nnetwork = {network}\n" for name, network in NETWORKS.items())
cells += '[cells.lines]\ngame = "connect_four"\nbenchmark_agent = "random"\nnetwork.hidden = [2, 2]\n'
Path("grid.toml").write_text(f"[base]\n{SMALL}{cells}")
coev("sweep run grid.toml --out sweep --jobs 1")

frozen_cells = forget_workdir("sweep")
for pattern in (".*lock", "log.txt", "report*", "last.safetensors"):
    for path in Path().rglob(pattern):
        path.unlink()

games = {name: cell["config"]["game"] for name, cell in frozen_cells.items()}
logits = {name: [game, fingerprint(f"sweep/{name}_s0", game)] for name, game in games.items()}
Path("logits.json").write_text(json.dumps(logits))
