"""Exact exploitability against core-seconds on one thread, for `mmd` and for OpenSpiel's own learners."""

import tempfile
import time
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Any

from coev import CoevConfig, Update, load_game, train
from coev.agents.tabular import listed
from coev.arena.exact import exploitability
from coev.bench import run_script, save_measurement
from coev.support.threads import torch_threads
from coev.tools.peers import DeepCfr, Nfsp, Peer, PolicyGradient


class Name(StrEnum):
    kuhn_poker = "kuhn_poker"
    leduc_poker = "leduc_poker"
    liars_dice = "liars_dice"


class Method(StrEnum):
    mmd = "mmd"
    nfsp = "nfsp"
    deep_cfr = "deep-cfr"
    policy_gradient = "policy-gradient"


_PEER_SECONDS = {Name.kuhn_poker: 60, Name.leduc_poker: 250, Name.liars_dice: 250}
_SHARES = (1 / 16, 1 / 4, 1 / 2, 1)  # Of those, at which a peer is graded.
# The example's settings are for 20 million hands. These did better in a trial of 40 s on Leduc, with another seed.
_QUICK_NFSP = {
    "optimizer_str": "adam",
    "rl_learning_rate": 3e-3,
    "sl_learning_rate": 3e-3,
    "update_target_network_every": 1000,
    "anticipatory_param": 0.25,
}
_PEERS: dict[Method, tuple[type[Peer], dict[str, Any]]] = {
    Method.nfsp: (Nfsp, _QUICK_NFSP),
    Method.deep_cfr: (DeepCfr, {}),
    Method.policy_gradient: (PolicyGradient, {}),
}


def main(game: Name, method: Method, out: Path, seeds: int = 3, first_seed: int = 0) -> None:
    spec, curves = f"openspiel:{game}", []
    started = time.process_time()
    listed(load_game(spec), "this benchmark")
    listing = time.process_time() - started
    for seed in range(first_seed, first_seed + seeds):
        with torch_threads(1):
            ours = method == Method.mmd
            curves.append(list(_mmd(spec, seed, listing) if ours else _peer(game, method, seed)))
        print(*(f"{point['exploitability']:.4f} at {point['core_seconds']:.0f} s" for point in curves[-1]), sep="; ")
        save_measurement(out, {"game": spec, "method": method.value, "curves": curves})


def _mmd(spec: str, seed: int, listing: float) -> Iterator[dict[str, Any]]:
    """One run with the defaults. It plays on the listed tree, so the listing counts toward its time."""
    started, spent = time.process_time() - listing, {}

    def note(update: Update) -> None:
        spent[update.steps] = time.process_time() - started

    with tempfile.TemporaryDirectory() as folder:
        grading = {"benchmark_agent": "random", "curve_points": 16, "selection_games": 2, "eval_games": 2}
        config = CoevConfig(game=spec, algo="mmd", seed=seed, threads=1, out_dir=folder, callbacks=[note], **grading)
        curve = train(config, progress=False).curve
    for point in (curve[number - 1] for number in (1, 2, 4, 8, 16)):
        yield {"core_seconds": spent[point.steps], "exploitability": point.exploitability, "steps": point.steps}


def _peer(name: Name, method: Method, seed: int) -> Iterator[dict[str, Any]]:
    game, (kind, changes) = load_game(f"openspiel:{name}"), _PEERS[method]
    peer, spent, advances = kind(game, seed, **changes), 0.0, 0
    for share in _SHARES:
        started = time.process_time() - spent
        while (spent := time.process_time() - started) < share * _PEER_SECONDS[name]:
            peer.advance()
            advances += 1
        peer.finish()  # Later points do not pay for this.
        seconds = time.process_time() - started
        yield {"core_seconds": seconds, "exploitability": exploitability(game, peer.agent()), "iterations": advances}


if __name__ == "__main__":
    run_script(main)
