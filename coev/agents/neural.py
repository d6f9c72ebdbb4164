"""A network as an agent."""

import copy
from typing import Any

import numpy as np
import torch

from coev.agents.base import Agent, sample_actions
from coev.agents.memory import Memory
from coev.games.base import Game, View
from coev.games.encoders import Encoded, make_encoder
from coev.networks.base import Network, check_logits
from coev.networks.lstm import Lstm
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
        self.encoder = make_encoder(network.architecture.encoder, game)
        self.training: dict[str, Any] = {}  # How the weights came about, if they were loaded.
        self.trained_rules: dict[str, Any] = {}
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
        network = copy.deepcopy(self.network)
        for module in network.modules():
            if isinstance(module, torch.nn.RNNBase):
                module.flatten_parameters()  # cuDNN wants them in one block, and a copy scatters them.
        return NetworkAgent(name, network, self.game, self.sample)

    def sources(self) -> Any:
        return self.network

    def act(self, view: View) -> Ints:
        encoded = self.encoder.encode(view)
        logits = self._logits(view, encoded, remember=True)
        choices = sample_actions(view, logits.softmax(dim=1).numpy()) if self.sample else logits.numpy().argmax(axis=1)
        return encoded.actions(choices)

    def policy(self, view: View) -> Floats:
        if self.sample:
            return self.probabilities(view)
        encoded = self.encoder.encode(view)
        policy = np.zeros((len(view), self.game.num_actions))
        policy[np.arange(len(view)), encoded.actions(self._logits(view, encoded).numpy().argmax(axis=1))] = 1
        return policy

    def probabilities(self, view: View) -> Floats:
        """(rows, actions): what the network makes of each move, however this agent then chooses."""
        encoded = self.encoder.encode(view)
        by_choice = self._logits(view, encoded).softmax(dim=1).numpy()
        if encoded.meanings is None:
            return by_choice
        by_action = np.zeros((len(view), self.game.num_actions))
        np.add.at(by_action, (np.arange(len(view))[:, None], encoded.meanings), by_choice)
        return by_action

    @torch.no_grad()
    def _logits(self, view: View, encoded: Encoded, remember: bool = False) -> torch.Tensor:
        network, inputs = self.network, self.network.tensor(encoded.inputs)
        if isinstance(network, Lstm):
            slots = self._memory.slots(view)
            hidden, cell = network.tensor(self._memory.cells[slots])[None].chunk(2, dim=2)
            logits, after = network.logits_from(inputs[:, None], (hidden.contiguous(), cell.contiguous()))
            logits = logits[:, 0]
            if remember:
                self._memory.cells[slots] = torch.cat(after, dim=2)[0].cpu().numpy()
        elif network.runs_on_kernels:
            logits = network.logits(inputs)
        else:
            logits = torch.cat([network.logits(part) for part in inputs.split(_ROWS_AT_ONCE)])
        check_logits(logits, self.name)
        return logits.cpu()
