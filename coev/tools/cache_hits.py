"""How often a prompt comes up again in real games, which is the hit rate of a cache that starts empty.

A quick agent takes the model's seat, so that the games can be many.
"""

from collections import Counter
from pathlib import Path

import numpy as np

from coev import load_agent, load_game
from coev.arena.contest import ContestSettings
from coev.arena.intervals import rate_interval
from coev.bench import run_script, save_measurement
from coev.games.words import legal_actions
from coev.llm.prompts.narrators import TEMPLATES, narrator_for
from coev.llm.prompts.questions import move_question
from coev.offline.recording import record
from coev.support.templates import Template


def hit_rate(name: str, player: str, opponent: str, games: int) -> dict[str, object]:
    game, template = load_game(name), Template(TEMPLATES / "move.txt")
    dataset = record(game, load_agent(player, game), load_agent(opponent, game), ContestSettings(games=games))
    narrator, view = narrator_for(game, None), dataset.view(np.arange(len(dataset)))
    seen, hits, asked = Counter[object](), np.zeros(games), np.zeros(games)
    for row, (legal, episode) in enumerate(zip(legal_actions(view), dataset.columns["episode"], strict=True)):
        if len(legal) > 1:
            question = move_question(narrator.scene(view, row, legal), template, 0)
            hits[episode] += seen[question] > 0
            asked[episode] += 1
            seen[question] += 1
    rate, interval = rate_interval(hits, asked, games)
    print(f"{name}, {player} against {opponent}: {rate:.2%} of {asked.sum():,.0f} questions had been asked before")
    played = {"game": name, "player": player, "opponent": opponent, "games": games}
    return played | {"questions": int(asked.sum()), "hits": int(hits.sum()), "hit_rate": rate, "ci95": interval}


def main(games: int = 1000, out: Path | None = None) -> None:
    tables = [
        ("gin", "simple", "tactician"),
        ("gin-standard", "simple", "tactician"),
        ("tictactoe", "random", "random"),
    ]
    rates = [hit_rate(*table, games + games % 2) for table in tables]
    if out:
        save_measurement(out, {"hit_rates": rates})


if __name__ == "__main__":
    run_script(main)
