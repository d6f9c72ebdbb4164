"""Rollouts in tensors of a fixed shape. Each seat's decisions in a game form a chain of their own."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from coev.networks.base import Network
from coev.networks.compiled.categorical import sample
from coev.training.ppo.turns import Turns


class Rollout(NamedTuple):
    """A row for each turn."""

    inputs: Tensor
    choices: Tensor
    log_probs: Tensor
    values: Tensor
    advantages: Tensor
    rows: Tensor
    """The numbers of those to learn from."""
    decisions: int
    """How many the learner made."""


class Collector:
    """A decision whose seat has not yet come to move again has no outcome, so it waits for the next rollout."""

    def __init__(
        self, turns: Turns, network: Network, steps: int, gamma: float, gae_lambda: float, fused: bool = False
    ) -> None:
        self._forward = torch.compile(network.forward, dynamic=False) if fused else network
        self._turns, self._network, self._gamma, self._gae_lambda = turns, network, gamma, gae_lambda
        self._games, self._sides = turns.shape
        # The tables have a block of rows for each seat's waiting decisions, and then one for each step.
        self._steps = range(self._sides, self._sides + steps)
        device = next(network.parameters()).device

        def table(dtype: torch.dtype, *shape: int) -> Tensor:
            return torch.zeros((self._steps.stop, self._games, *shape), dtype=dtype, device=device)

        self._inputs, self._rewards = table(torch.float32, sum(network.shape[:3])), table(torch.float32, self._sides)
        self._log_probs, self._values = table(torch.float32), table(torch.float32)
        self._choices, self._seats = table(torch.int64), table(torch.int64)
        self._learns, self._over, self._waiting = table(torch.bool), table(torch.bool), table(torch.bool)
        self._all_seats = torch.arange(self._sides, device=device)
        self._seats[: self._sides] = self._all_seats[:, None]

    def start(self) -> None:
        self._waiting[:] = False
        self._turn = self._turns.start()

    @torch.no_grad()
    def collect(self, carry_on: Callable[[], bool]) -> Rollout | None:
        """None if `carry_on`, asked at every step, said no."""
        self._keep_waiting()
        self._turns.begin_rollout()
        for step in self._steps:
            self._take_turn(step)
            if not carry_on():
                return None
        self._turns.end_rollout()
        advantages, settled = self._advantages()
        self._waiting = self._learns & ~settled
        columns = self._inputs, self._choices, self._log_probs, self._values, advantages
        rows, decisions = (self._learns & settled).flatten().nonzero()[:, 0], int(self._learns[self._sides :].sum())
        return Rollout._make([*(column.flatten(0, 1) for column in columns), rows, decisions])

    def _take_turn(self, step: int) -> None:
        self._inputs[step], self._seats[step], self._learns[step] = self._turn
        logits, values = self._forward(self._turn.inputs)
        choices, self._log_probs[step] = sample(logits, self._network.compiled)
        self._choices[step], self._values[step] = choices, values[:, 0]
        self._rewards[step], self._over[step], self._turn = self._turns.play(choices, logits)

    def _advantages(self) -> tuple[Tensor, Tensor]:
        """Generalised advantage estimation, and which decisions it could be made for."""
        advantages, settled = torch.zeros_like(self._values), torch.zeros_like(self._learns)
        known = self._turn.seats[:, None] == self._all_seats  # This and the next are by game and seat.
        ahead = known * self._gamma * self._network.values(self._turn.inputs)
        for step in reversed(range(self._steps.stop)):
            over, seats = self._over[step, :, None], self._seats[step, :, None]
            ahead, known = ahead * ~over + self._rewards[step], known | over
            settled[step] = known.gather(1, seats)[:, 0]
            advantages[step] = (ahead.gather(1, seats)[:, 0] - self._values[step]) * settled[step]
            worth = self._gamma * (self._values[step] + self._gae_lambda * advantages[step])
            ahead.scatter_(1, seats, worth[:, None])
            known.scatter_(1, seats, True)
        return advantages, settled

    def _keep_waiting(self) -> None:
        games = torch.arange(self._games, device=self._seats.device)
        for seat in range(self._sides):
            self._learns[seat], steps = (self._waiting & (self._seats == seat)).max(dim=0)
            for table in (self._inputs, self._choices, self._log_probs, self._values):
                table[seat] = table[steps, games]
