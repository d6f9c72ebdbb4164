"""Stores a web game's file, and what its browser was told: PYTHONPATH=tests:tests/web python THIS NEW_FOLDER"""

import json
import sys
from pathlib import Path

from web_tools import Server, Visitor

from coev.web.coach.process import AnalystProcess
from coev.web.ladder import load_ladders

KEPT = ["rules", "players", "scores", "scene", "log", "sheet", "bonuses", "choices", "given_up_by"]

(folder := Path(sys.argv[1])).mkdir()
(analyst := AnalystProcess()).wait_until_warm()
server = Server(load_ladders([], print), analyst, folder / "games.sqlite", None)
visitor, friend, parts = Visitor(server.url), Visitor(server.url), {}

for request in (
    {"opponent": "ace", "rules": {"target": 20, "bonuses": True, "oklahoma": True}},
    {"opponent": "gold", "game": "gin"},
):
    table = f"tables/{visitor.open(**request)['id']}"
    visitor.finish_hand() if "game" in request else visitor.finish_match()
    parts |= {table: KEPT, f"{table}/hands/1": ["frames", "loss"]}
visitor.step(), visitor.step()
parts[f"tables/{visitor.open(opponent='friend')['id']}"] = KEPT
friend.join(visitor)
parts |= {"history/0": ["records", "hands", "mistakes"], "lobby": ["tables", "beaten"]}

answers = {path: {name: visitor.http.get(path).json()[name] for name in names} for path, names in parts.items()}
(folder / "answers.json").write_text(json.dumps({"browser": visitor.http.cookies["coev-browser-1"]} | answers))
server.stop()
