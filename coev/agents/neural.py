"""A network as an agent."""

import copy

import torch

from coev.agents.base import Agent, roll
from coev.agents.encoders import ENCODERS
from coev.agents.networks import Network
from coev.envs.base import Game, View
from coev.support.arrays import Floats, Ints
from coev.support.errors import CoevError

_ROWS_AT_ONCE = 512  # Keeps a forward pass within the processor's cache.


class NetworkAgent(Agent):
    """Plays its best move, or with `sample` draws one from its policy."""

    def __init__(self, name: str, network: Network, game: Game, sample: bool = False) -> None:
        self.name = name
        self.network = network
        self.game = game
        self.sample = sample
        self.encoder = ENCODERS[network.architecture.features](game)

    def check(self, game: Game) -> None:
        if game.name != self.game.name:
            raise CoevError(f"{self.name} was trained on {self.game.name}, not {game.name}")

    def act(self, view: View) -> Ints:
        encoded = self.encoder.encode(view)
        logits = self._logits(encoded.inputs)
        choices = roll(view, logits.softmax(dim=1).numpy()) if self.sample else logits.numpy().argmax(axis=1)
        return encoded.actions(choices)

    def frozen(self, name: str) -> "NetworkAgent":
        """A copy that later training leaves as it is."""
        return NetworkAgent(name, copy.deepcopy(self.network), self.game, self.sample)

    @torch.no_grad()
    def _logits(self, inputs: Floats) -> torch.Tensor:
        device = next(self.network.parameters()).device
        parts = torch.from_numpy(inputs).to(device).split(_ROWS_AT_ONCE)
        return torch.cat([self.network.logits(part) for part in parts]).cpu()
