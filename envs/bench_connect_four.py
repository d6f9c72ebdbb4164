"""The PettingZoo adapter beside MaskablePPO and the bare env, on PettingZoo's Connect Four and one thread.

Rates are the learner's decisions for each second of processor time, so other load matters little.
"""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import torch
import typer
from bench_connect_four_peers import GAME, bare_steps_per_second, maskable_ppo_steps_per_second

from coev import CoevConfig, train
from coev.support.provenance import save_measurement

SELF_PLAY = Path(__file__).parents[1] / "curriculum" / "self_play.toml"
ADAPTER, PEER, BARE = "coev train", "MaskablePPO, one env", "bare env, two moves a step"


def adapter_steps_per_second(updates: int) -> float:
    """The defaults for any game, against itself. Timed from the first update to the last but one, which grades."""
    marks = []
    with TemporaryDirectory() as folder:
        defaults = CoevConfig(game=GAME)
        config = CoevConfig(
            game=GAME,
            n_envs=defaults.n_envs,
            total_steps=(updates + 2) * defaults.n_envs * defaults.n_steps,
            curriculum=SELF_PLAY,
            curve_points=1,
            selection_games=2,
            eval_games=2,
            threads=1,
            device="cpu",
            out_dir=folder,
        )
        train(config, progress=False, on_update=lambda progress: marks.append((progress.steps, time.process_time())))
    (first_steps, started), (last_steps, ended) = marks[0], marks[-2]
    return (last_steps - first_steps) / (ended - started)


CONTENDERS = {
    ADAPTER: lambda: adapter_steps_per_second(6),
    PEER: lambda: maskable_ppo_steps_per_second(2048),
    BARE: lambda: bare_steps_per_second(2),
}


def main(rounds: int = 3, out: Path | None = None) -> None:
    """The contenders take turns, and each is given the median of its rounds."""
    torch.set_num_threads(1)
    measured = [{name: measure() for name, measure in CONTENDERS.items()} for _ in range(rounds)]
    rates = {name: median(row[name] for row in measured) for name in CONTENDERS}
    ratios = {f"{ADAPTER} / {peer}": rates[ADAPTER] / rates[peer] for peer in (PEER, BARE)}
    for table, style in ((rates, "{:<44}{:>9,.0f} steps a second"), (ratios, "{:<44}{:>9.2f} times")):
        print(*(style.format(*row) for row in table.items()), sep="\n")
    if out:
        save_measurement(out, {"per_second": rates, "ratios": ratios, "rounds": measured})


if __name__ == "__main__":
    typer.run(main)
