"""Where a run computes: all on the CPU, with its network on a GPU, or with its games there too."""

import time
from typing import NamedTuple

import torch

from coev.networks.base import Network
from coev.networks.building import build_network
from coev.networks.compiled.switch import compiled_passes
from coev.support.cuda import can_compile, is_simulated
from coev.support.devices import choose_device
from coev.support.errors import CoevError
from coev.support.processes import ALONE, Processes
from coev.training.config import CoevConfig
from coev.training.ppo.device_turns import can_play_on_device
from coev.training.setup import Setup

_CPU = torch.device("cpu")
_COMPILE_SECONDS = 30.0  # Allowed for the kernels of games on a GPU, which compile at every start.
_MARGIN = 1.25  # By which a GPU must win the trial, which leaves out the opponents and the grading.


class Placement(NamedTuple):
    device: torch.device
    holds_games: bool = False
    news: str | None = None
    """What was chosen and why, if there was a GPU to choose."""

    def __str__(self) -> str:
        return "cuda, simulated" if self.holds_games and is_simulated() else str(self.device)


def device_of(config: CoevConfig, rank: int, on_machine: int) -> torch.device:
    """The one that process `rank` of those on this machine may use. They cannot share a GPU."""
    if (config.device == "auto" and config.processes > 1) or (config.device.startswith("cuda") and is_simulated()):
        return _CPU
    if on_machine == 1 or config.device == "cpu":
        return choose_device(config.device)
    if config.device != "cuda" or on_machine > torch.cuda.device_count():
        found = f"torch finds {torch.cuda.device_count() or 'none'}"
        raise CoevError(f'device: {on_machine} processes need "cpu", or "cuda" with a GPU for each, and {found}')
    return torch.device("cuda", rank)


def place(config: CoevConfig, setup: Setup, processes: Processes = ALONE) -> Placement:
    device = device_of(config, processes.local_rank, processes.local_count)
    if device.type != "cuda" and not config.device.startswith("cuda"):
        return Placement(device)
    obstacle = _obstacle(config, setup)
    games = f"the games stay on the CPU, since {obstacle}" if obstacle else "the games are played there too"
    placement = Placement(device, not obstacle, f"training on the GPU; {games}")
    if config.device != "auto":
        return placement
    with torch.random.fork_rng(devices=[]), compiled_passes(config.compiled):
        network = build_network(config.network, setup.game, setup.shape.embedding)
    on_cpu, on_gpu = (seconds_in_network(network.to(one), config, bool(obstacle)) for one in (_CPU, device))
    on_gpu += 0 if obstacle else _COMPILE_SECONDS
    trial = f"by a trial, its network would take about {on_cpu:,.0f} s on the CPU and {on_gpu:,.0f} s on the GPU"
    if on_gpu * _MARGIN < on_cpu:
        return placement._replace(news=f"{placement.news} ({trial})")
    return Placement(_CPU, news=f"training on the CPU ({trial})")


def seconds_in_network(network: Network, config: CoevConfig, with_copies: bool) -> float:
    """Over the whole run, from a few passes of the sizes that it makes."""
    device = next(network.parameters()).device

    def seconds_a_row(rows: int, learning: bool) -> float:
        inputs, times = torch.ones(rows, sum(network.shape[:3]), device=_CPU if with_copies else device), []
        for _ in range(3):
            started = time.perf_counter()
            with torch.set_grad_enabled(learning):
                total = torch.stack([output.sum() for output in network(inputs.to(device))]).sum()
                if learning:
                    total.backward()
            total.item()  # Waits for the device.
            times.append(time.perf_counter() - started)
        return min(times) / rows

    minibatch = min(config.batch_size, config.n_envs * config.n_steps)
    return config.total_steps * (seconds_a_row(config.n_envs, False) + config.n_epochs * seconds_a_row(minibatch, True))


def _obstacle(config: CoevConfig, setup: Setup) -> str | None:
    """Why the games cannot be played on a GPU."""
    if not (kind := setup.game._device_batch()):
        return f"{setup.game.name} has no version for a GPU"
    rivals = [
        one.name
        for one in (*setup.opponents.values(), *setup.seed_models)
        if not can_play_on_device(one, kind.features)
    ]
    obstacles = {
        "only plain PPO runs there": config.algo != "ppo" or config.algo_options,
        "the network has a memory": config.network.kind == "lstm",
        f"the features {config.network.encoder} need the CPU": config.network.encoder not in kind.features,
        "teams need the CPU": setup.game.teams,
        "reward_transform needs the CPU": config.reward_transform,
        "a stand-in needs the CPU": config.curriculum.stand_in,
        f"{' and '.join(rivals)} cannot play there": rivals,
        "numba-cuda is not installed; pip install 'coev[gpu]' brings it": not can_compile(),
    }
    return next((reason for reason, holds in obstacles.items() if holds), None)
