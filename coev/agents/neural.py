"""A network as an agent."""

import copy
from typing import Any

import numpy as np
import torch

from coev.agents.base import Agent, sample_actions
from coev.agents.memory import Memory
from coev.games.base import Game, View
from coev.games.encoders import make_encoder
from coev.networks import Lstm, Network
from coev.support.arrays import Floats, Ints
from coev.support.errors import CoevError

_ROWS_AT_ONCE = 1024  # Keeps torch's forward pass within the processor's cache, as a compiled one keeps itself.


class NetworkAgent(Agent):
    """Plays its best move, or with `sample` draws one from its policy."""

    def __init__(self, name: str, network: Network, game: Game, sample: bool = False) -> None:
        self.name = name
        self.network = network
        self.game = game
        self.sample = sample
        self.encoder = make_encoder(network.architecture, game)
        self.training: dict[str, Any] = {}  # How the weights came about, if they were loaded.
        self._memory = Memory(2 * network.architecture.hidden[-1], np.float32)

    def check(self, game: Game) -> None:
        if game.identity != self.game.identity:
            raise CoevError(f"{self.name} was trained on {self.game.name}, not {game.name}")
        self._plays_only(self.game, game)

    def fork(self) -> "NetworkAgent":
        if not self.network.recurrent:
            return self
        forked = NetworkAgent(self.name, self.network, self.game, self.sample)
        forked.training = self.training
        return forked

    def frozen(self, name: str) -> "NetworkAgent":
        """A copy that later training leaves as it is."""
        return NetworkAgent(name, copy.deepcopy(self.network), self.game, self.sample)

    @torch.no_grad()
    def act(self, view: View) -> Ints:
        encoded = self.encoder.encode(view)
        inputs = self.network.tensor(encoded.inputs)
        if isinstance(self.network, Lstm):
            logits = self._logits_from_memory(self.network, inputs, self._memory.slots(view)).cpu()
        elif self.network.compiled:
            logits = self.network.logits(inputs).cpu()
        else:
            logits = torch.cat([self.network.logits(part) for part in inputs.split(_ROWS_AT_ONCE)]).cpu()
        choices = sample_actions(view, logits.softmax(dim=1).numpy()) if self.sample else logits.numpy().argmax(axis=1)
        return encoded.actions(choices)

    def policy(self, view: View) -> Floats:
        if self.network.recurrent:
            return super().policy(view)
        return self.probabilities(view) if self.sample else np.eye(self.game.num_actions)[self.act(view)]

    @torch.no_grad()
    def probabilities(self, view: View) -> Floats:
        """(rows, actions): what a network with no memory makes of each move, however this agent then chooses."""
        encoded = self.encoder.encode(view)
        probabilities = self.network.logits(self.network.tensor(encoded.inputs)).softmax(dim=1).cpu().numpy()
        if encoded.meanings is None:
            return probabilities
        by_action = np.zeros((len(view), self.game.num_actions))
        np.put_along_axis(by_action, encoded.meanings, probabilities, axis=1)
        return by_action

    def _logits_from_memory(self, network: Lstm, inputs: torch.Tensor, slots: Ints) -> torch.Tensor:
        hidden, cell = torch.from_numpy(self._memory.cells[slots]).to(inputs.device)[None].chunk(2, dim=2)
        logits, after = network.logits_from(inputs[:, None], (hidden.contiguous(), cell.contiguous()))
        self._memory.cells[slots] = torch.cat(after, dim=2)[0].cpu().numpy()
        return logits[:, 0]
