"""What the score is worth to an agent, and how it changes the agent's knocks."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from coev import Agent, View, evaluate, load_agent
from coev.bench import run_script, save_measurement

GAME = "gin-standard"
SCORES = [(0, 0), (95, 60), (60, 95)]


class Told(Agent):
    """Plays as `agent` would at one score, whatever the true one is."""

    def __init__(self, agent: Agent, score: int, rival_score: int) -> None:
        self.name = f"{agent.name} at {score}-{rival_score}"
        self._agent, self._match = agent, {"score": score, "rival_score": rival_score, "target": 100}

    def act(self, view: View) -> NDArray[np.int64]:
        told = {name: np.full(len(view), number) for name, number in self._match.items()}
        return self._agent.act(view.game.view_of(view.columns() | told))


def main(agent: str = "ace", games: int = 12_000, seed: int = 5, threads: int = 1, out: Path | None = None) -> None:
    """It plays that many matches against itself with the score hidden, and that many hands from each score."""
    player = load_agent(agent, GAME)
    grades = [evaluate(player, Told(player, 0, 0), GAME, games, seed, threads=threads, match_to=100)]
    print(grades[0], flush=True)
    for own, rival in SCORES:
        grades.append(grade := evaluate(Told(player, own, rival), Told(player, rival, own), GAME, games, seed))
        print(f"At {own}-{rival} it knocks in {grade.knock_rate:.1%} of hands, and goes gin in {grade.gin_rate:.1%}.")
    if out:
        save_measurement(out, {"evaluations": [grade.model_dump() for grade in grades]})


if __name__ == "__main__":
    run_script(main)
