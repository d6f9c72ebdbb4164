"""The PettingZoo adapter beside MaskablePPO and the bare env, on PettingZoo's Connect Four and one thread.

Rates are the learner's decisions for each second of processor time, so other load matters little.
"""

from pathlib import Path
from statistics import median

import torch
from bench_connect_four_peers import GAME, bare_steps_per_second, maskable_ppo_steps_per_second
from bench_training import short_run

from coev import CoevConfig
from coev.bench import run_script, save_measurement

ADAPTER, PEER, BARE = "coev train", "MaskablePPO, one env", "bare env, two moves a step"


def adapter_steps_per_second(updates: int) -> float:
    """The defaults for any game, against itself."""
    defaults = CoevConfig(game=GAME)
    result = short_run(updates * defaults.n_envs * defaults.n_steps, game=GAME, n_envs=defaults.n_envs)
    return result.steps / result.core_seconds


CONTENDERS = {
    ADAPTER: lambda: adapter_steps_per_second(6),
    PEER: lambda: maskable_ppo_steps_per_second(2048),
    BARE: lambda: bare_steps_per_second(2),
}


def main(rounds: int = 3, out: Path | None = None) -> None:
    """The contenders take turns, and each is given the median of its rounds."""
    torch.set_num_threads(1)
    adapter_steps_per_second(1)  # Loads the kernels.
    measured = [{name: measure() for name, measure in CONTENDERS.items()} for _ in range(rounds)]
    rates = {name: median(row[name] for row in measured) for name in CONTENDERS}
    ratios = {f"{ADAPTER} / {peer}": rates[ADAPTER] / rates[peer] for peer in (PEER, BARE)}
    for table, style in ((rates, "{:<44}{:>9,.0f} steps a second"), (ratios, "{:<44}{:>9.2f} times")):
        print(*(style.format(*row) for row in table.items()), sep="\n")
    if out:
        save_measurement(out, {"per_second": rates, "ratios": ratios, "rounds": measured})


if __name__ == "__main__":
    run_script(main)
