"""Games on a GPU, against a curriculum's opponents. Nothing is copied to the host between two steps."""

import copy

import numpy as np
import torch
from torch import Tensor

from coev.agents.base import Agent
from coev.agents.neural import NetworkAgent
from coev.agents.uniform import RandomAgent
from coev.curriculum.matchmaker import Matchmaker
from coev.curriculum.pool import Opponent
from coev.games.base import OVER
from coev.games.device import DeviceBatch
from coev.networks.base import DivergedError, Network
from coev.networks.compiled.categorical import sample
from coev.support.processes import Processes
from coev.support.seeds import Stream, deal_stream
from coev.training.ppo.turns import Turn
from coev.training.rewards import Payer

_NOBODY = -1


def can_play_on_device(agent: Agent, features: tuple[str, ...]) -> bool:
    if type(agent) is NetworkAgent:
        return not agent.network.recurrent and agent.network.architecture.encoder in features
    return type(agent) is RandomAgent


class DeviceTurns:
    """To pick out one opponent's games would take a count on the host. So each opponent is asked about them all."""

    def __init__(
        self,
        batch: DeviceBatch,
        matchmaker: Matchmaker,
        payer: Payer,
        network: Network,
        every_seat: bool,
        seed: int,
        processes: Processes,
    ) -> None:
        self.shape = batch.size, batch.returns.shape[1]
        self.deals = self.games_without_a_move = 0  # As in `Episodes`, and true between rollouts.
        self._batch, self._matchmaker, self._payer, self._network = batch, matchmaker, payer, network
        self._itself = matchmaker.itself if every_seat else None
        self._stream, self._processes = deal_stream(Stream.TRAINING, seed), processes
        self._device = batch.mover.device
        self._all_seats = torch.arange(self.shape[1], device=self._device)
        self._opponents: list[Opponent] = []
        self._networks: dict[Opponent, Network] = {}
        self._opponent_of, self._seats = torch.zeros_like(batch.mover), torch.zeros_like(batch.mover)
        self._has_moved = torch.zeros_like(batch.mover, dtype=torch.bool)
        self._paid, self._potentials = torch.zeros_like(batch.returns), torch.zeros_like(batch.returns)

    def start(self) -> Turn:
        self.begin_rollout()
        self._deal(torch.ones_like(self._has_moved))
        self.deals += self.shape[0] * self._processes.count
        return self._turn()

    def begin_rollout(self) -> None:
        """Pick the opponents of the games to come, and let go of those that no game still uses."""
        kept, self._opponent_of = self._opponent_of.unique(return_inverse=True)
        numbers = {self._opponents[old]: new for new, old in enumerate(kept.tolist())} if self._opponents else {}
        choices, picks = self._matchmaker.pick(self.shape[0])
        number_of = np.zeros(len(choices), np.int64)
        for pick in np.unique(picks):
            number_of[pick] = numbers.setdefault(choices[pick], len(numbers))
        self._opponents, self._picks = list(numbers), torch.from_numpy(number_of[picks]).to(self._device)
        self._networks = {
            one: self._networks.get(one) or self._on_device(one.agent.network)
            for one in self._opponents
            if isinstance(one.agent, NetworkAgent)
        }
        self._dealt = torch.zeros((), dtype=torch.int64, device=self._device)
        self._endings: list[Tensor] = []

    def play(self, choices: Tensor, logits: Tensor) -> tuple[Tensor, Tensor, Turn]:
        batch = self._batch
        actions = _meaning(self._encoded(self._network)[1], choices)
        for number, opponent in enumerate(self._opponents):
            if opponent is not self._itself:
                moves = ~self._learns & (self._opponent_of == number)
                actions = torch.where(moves, self._actions_of(opponent, logits), actions)
        self._has_moved |= self._learns
        batch.step(actions)

        over = batch.mover == OVER
        is_due = over[:, None] | (batch.mover[:, None] == self._all_seats)
        gained, ended = batch.returns - self._paid, over[:, None]
        rewards = self._payer(gained, self._potentials, batch.potentials, ended, batch.outcomes, batch.statistics)
        self._paid = torch.where(is_due, batch.returns, self._paid)
        self._potentials = torch.where(is_due, batch.potentials, self._potentials)
        outcomes = batch.outcomes.gather(1, self._seats[:, None])[:, 0]
        self._endings.append(torch.stack([torch.where(over, self._opponent_of, _NOBODY), outcomes, self._has_moved]))
        self._deal(over)
        return (rewards * is_due).float(), over, self._turn()

    def end_rollout(self) -> None:
        if self._batch.refused.any():
            raise DivergedError("a network's logits are huge, or not numbers")
        endings = torch.cat(self._endings, dim=1)
        opponents, outcomes, has_moved = endings[:, endings[0] != _NOBODY].numpy(force=True)
        self.deals += int(self._dealt) * self._processes.count
        self.games_without_a_move += int((has_moved == 0).sum())
        for number in np.unique(opponents):
            self._matchmaker.hear(self._opponents[number], outcomes[opponents == number])

    def _deal(self, rows: Tensor) -> None:
        order, stride = self._dealt + rows.cumsum(0) - 1, self._processes.count
        self._dealt = order[-1] + 1
        deals = self.deals + self._processes.rank + stride * order
        self._seats = torch.where(rows, deals // stride % self.shape[1], self._seats)
        self._opponent_of = torch.where(rows, self._picks[order % self.shape[0]], self._opponent_of)
        self._batch.reset(self._stream, torch.where(rows, deals, -1))
        self._has_moved &= ~rows
        self._paid = torch.where(rows[:, None], 0, self._paid)
        self._potentials = torch.where(rows[:, None], self._batch.potentials, self._potentials)

    def _turn(self) -> Turn:
        batch, network = self._batch, self._network
        self._encodings: dict[str, tuple[Tensor, Tensor | None]] = {}
        self._learns = batch.mover == self._seats
        if self._itself in self._opponents:
            self._learns |= (self._opponent_of == self._opponents.index(self._itself)) & (batch.mover != OVER)
        inputs = self._encoded(network)[0]
        if network.privileged:
            inputs = torch.cat([inputs, batch.privileged(network.architecture.encoder)], dim=1)
        return Turn(inputs, batch.mover.clamp(min=0), self._learns)

    def _encoded(self, network: Network) -> tuple[Tensor, Tensor | None]:
        if (features := network.architecture.encoder) not in self._encodings:
            self._encodings[features] = self._batch.encode(features)
        return self._encodings[features]

    def _actions_of(self, opponent: Opponent, learners_logits: Tensor) -> Tensor:
        network = self._networks.get(opponent, self._network)
        inputs, meanings = self._encoded(network)
        if not isinstance(agent := opponent.agent, NetworkAgent):
            legal = inputs.narrow(1, network.shape.features, network.shape.choices)
            return _meaning(meanings, (legal * (1 + torch.rand_like(legal))).argmax(dim=1))
        logits = learners_logits if network is self._network else network.logits(inputs)
        return _meaning(meanings, sample(logits, network.compiled)[0] if agent.sample else logits.argmax(dim=1))

    def _on_device(self, network: Network) -> Network:
        is_there = next(network.parameters()).device == self._device
        return network if is_there else copy.deepcopy(network).to(self._device)


def _meaning(meanings: Tensor | None, choices: Tensor) -> Tensor:
    return choices if meanings is None else meanings.gather(1, choices[:, None])[:, 0]
