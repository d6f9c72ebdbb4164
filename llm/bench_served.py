"""Whether a trained model plays as well behind a server as it does in the process, on the same deals against gold."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from coev import Agent, View, evaluate, load_agent
from coev.bench import run_script, save_measurement


class Compared(Agent):
    """Plays as `served`, and counts the moves that `local` would have made too."""

    def __init__(self, served: Agent, local: Agent) -> None:
        self.name, self.served, self.local, self.same = served.name, served, local, 0

    def act(self, view: View) -> np.ndarray:
        actions = self.served.act(view)
        self.same += int((actions == self.local.act(view)).sum())
        return actions


def main(
    served: Annotated[str, typer.Argument(help="Such as llm:model=smollm,prompt=compact,registry=DIR.")],
    out: Annotated[Path, typer.Option()],
    local: str = "smollm",
    games: int = 200,
    seed: int = 1,
) -> None:
    both = Compared(load_agent(served), load_agent(local))
    grades = [evaluate(agent, "gold", games=games, seed=seed) for agent in (both, both.local)]
    usage = both.served.usage()
    save_measurement(out, {"evaluations": [one.model_dump() for one in grades], "same_moves": both.same, "llm": usage})
    print(*grades, f"{both.same:,} of {usage['moves']:,} moves agreed; fallbacks: {usage['fallbacks']}", sep="\n")


if __name__ == "__main__":
    run_script(main)
