"""A network's policy as a module that needs no mask, no kernels and nothing else of coev's to run."""

import copy

from torch import Tensor, nn

from coev.networks.base import Network
from coev.networks.lstm import Lstm
from coev.support.errors import CoevError


class _Standalone(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).use_plain_torch().cpu()
        self.observation_size, self.num_outputs = network.shape.features, network.shape.choices
        self.eval()

    def _all_legal(self, observation: Tensor) -> Tensor:
        if observation.dim() != 2 or observation.shape[1] != self.observation_size:
            raise CoevError(
                f"the observation must have shape (rows, {self.observation_size}), not {tuple(observation.shape)}; "
                "Player.features gives one row"
            )
        return nn.functional.pad(observation, (0, self.num_outputs), value=1.0)


class Policy(_Standalone):
    def forward(self, observation: Tensor) -> Tensor:
        return self.network.logits(self._all_legal(observation))


class RecurrentPolicy(_Standalone):
    network: Lstm

    def __init__(self, network: Lstm) -> None:
        super().__init__(network)
        self.memory_size = network.actor.lstm.hidden_size

    def forward(self, observation: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, after = self.network.logits_from(self._all_legal(observation)[:, None], (hidden[None], cell[None]))
        return logits[:, 0], after[0][0], after[1][0]


def standalone(network: Network) -> Policy | RecurrentPolicy:
    return RecurrentPolicy(network) if isinstance(network, Lstm) else Policy(network)
