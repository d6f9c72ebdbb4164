"""Stores a league and an unfinished run of mmd: python tests/stored/make_populations.py NEW_FOLDER"""

import os
import sys
from contextlib import suppress
from pathlib import Path

from making import Stop, coev, forget_workdir, stop

from coev import CoevConfig, train

SMALL = """game = "openspiel:kuhn_poker"
algo = "mmd"
total_steps = 256
n_envs = 16
network.hidden = [4]
curve_points = 1
selection_games = 4
eval_games = 20
threads = 1
checkpoint_seconds = 0
"""

Path(sys.argv[1]).mkdir()
os.chdir(sys.argv[1])
Path("recipe.toml").write_text(SMALL)
with suppress(Stop):
    train(CoevConfig.from_recipe("recipe.toml", out_dir="unfinished"), progress=False, on_update=stop)

Path("league.toml").write_text('rounds = 1\ngames = 20\n[learners.main]\nrole = "main"\nrecipe = "recipe.toml"\n')
coev("league league.toml --out league --jobs 1")
forget_workdir("league/runs")
for pattern in (".*lock", "log.txt", "*.html", "last.safetensors"):
    for path in Path().rglob(pattern):
        path.unlink()
