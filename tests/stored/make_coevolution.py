"""Stores a tiny model, and a co-evolution stopped in a lesson: python tests/stored/make_coevolution.py NEW_FOLDER"""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from making import Stop

from coev import coevolve
from coev.coevolution.improvers.lora import LoraTrainer

sys.path.append(str(Path(__file__).parents[1] / "llm"))
from tiny_models import tiny_model

RECIPE = """model = "model"
rounds = 2
games = 4
cross_play_games = 2
stand_in_games = 10
threads = 1
improver = { kind = "dagger", updates = 2, rank = 1 }
network = { total_steps = 64, network.hidden = [4], eval_games = 4, selection_games = 2 }
"""
update = LoraTrainer.update


def stop_in_round_two(trainer, *arguments):
    if trainer.progress == 0.75:
        trainer.save()
        raise Stop
    return update(trainer, *arguments)


Path(sys.argv[1]).mkdir()
os.chdir(sys.argv[1])
tiny_model(Path("model"), hidden_size=8, intermediate_size=8, num_hidden_layers=1)
Path("coevolution.toml").write_text(RECIPE)
LoraTrainer.update = stop_in_round_two
with suppress(Stop):
    coevolve("coevolution.toml", out="run")
for entry in sorted(Path("run/cache").iterdir())[2:]:
    shutil.rmtree(entry)
for pattern in (".*lock", "*.html", "last.safetensors", "metrics.jsonl"):
    for path in Path().rglob(pattern):
        path.unlink()
