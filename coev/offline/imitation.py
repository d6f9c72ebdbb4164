"""Behaviour cloning, DAgger (Ross et al., 2011) and advantage-weighted regression (Peng et al., 2019)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss
from torch.nn.utils.rnn import pad_sequence

from coev.agents.base import Agent
from coev.agents.neural import NetworkAgent
from coev.arena.contest import ContestSettings
from coev.arena.intervals import rate_interval
from coev.offline.dataset import Dataset
from coev.offline.fitting import fit, hold_out
from coev.offline.recording import record
from coev.offline.settings import Imitation
from coev.support.arrays import Ints

_MOST_WEIGHT = 20.0  # Keeps one lucky game from outweighing the rest.


@dataclass
class Imitator:
    """Trains `agent`'s network in place. `checkpoint` is called between batches, and may raise to stop it."""

    agent: NetworkAgent
    settings: Imitation
    target: str  # The column that AWR prefers to be high: outcome or return.
    weight_decay: float
    threads: int
    random: np.random.Generator
    checkpoint: Callable[[], None]

    def learn(self, dataset: Dataset | None, teacher: Agent | None) -> dict[str, Any]:
        """Gives the report that `result.json` keeps."""
        settings, teacher = self.settings, teacher and teacher.fork()  # So that its usage counts from zero.
        if dataset is None:
            assert teacher is not None
            dataset = record(self.agent.game, teacher, teacher, self._recording())
        self._fit_policy(dataset, self._advantage_weights(dataset) if settings.method == "awr" else None)
        for _ in range(settings.rounds if settings.method == "dagger" else 0):
            dataset = dataset.joined(record(self.agent.game, self.agent, self.agent, self._recording(), teacher))
            self._fit_policy(dataset, None)
        teachers = {dataset.source.get("teacher", "unknown"), *([teacher.name] if teacher else [])}
        report: dict[str, Any] = {"method": settings.method, "teachers": sorted(teachers), "decisions": len(dataset)}
        usage = teacher.usage() if teacher else {}
        if usage or dataset.source.get("model_labelled"):
            report |= {"model_labelled": True, "llm": usage}
        return report | self._agreement(dataset)

    def rehearse(self, dataset: Dataset) -> None:
        """Fit every row, holding none out."""
        self._fit_policy(dataset, None, np.arange(len(dataset)))

    def _recording(self) -> ContestSettings:
        return ContestSettings(games=self.settings.games, seed=int(self.random.integers(2**63)), threads=self.threads)

    def _outputs(self, head: Callable[[Tensor], Tensor], dataset: Dataset, rows: Ints) -> tuple[Tensor, Tensor]:
        """What `head` makes of `rows`, and the recorded choices. For an LSTM the rows are whole episodes."""
        self.checkpoint()
        encoded = self.agent.encoder.encode(dataset.view(rows))
        choices = self.agent.network.tensor(encoded.choices(dataset.columns["action"][rows]))
        inputs = self.agent.network.tensor(encoded.inputs)
        if not self.agent.network.recurrent:
            return head(inputs), choices
        starts = np.flatnonzero(np.diff(dataset.columns["episode"][rows], prepend=-1))
        lengths = np.diff(starts, append=len(rows))
        outputs = head(pad_sequence(list(inputs.split(lengths.tolist())), batch_first=True))
        return outputs[self.agent.network.tensor(np.arange(lengths.max()) < lengths[:, None])], choices

    def _fit(self, dataset: Dataset, loss: Callable[[Ints], Tensor], rows: Ints | None = None) -> None:
        settings, episodes, batch_size = self.settings, dataset.episodes(), self.settings.batch_size
        if self.agent.network.recurrent:
            examples, batch_size = hold_out(len(episodes))[0], max(1, batch_size * len(episodes) // len(dataset))
        else:
            examples = fitted_rows(dataset) if rows is None else rows
        self.agent.network.train()
        fit(
            self.agent.network.parameters(),
            lambda batch: loss(_rows_of(episodes, batch) if self.agent.network.recurrent else batch),
            examples,
            self.random,
            epochs=settings.epochs,
            batch_size=batch_size,
            learning_rate=settings.learning_rate,
            weight_decay=self.weight_decay,
        )
        self.agent.network.eval()

    def _fit_policy(self, dataset: Dataset, weights: Tensor | None, chosen: Ints | None = None) -> None:
        def loss(rows: Ints) -> Tensor:
            losses = cross_entropy(*self._outputs(self.agent.network.logits, dataset, rows), reduction="none")
            return (losses if weights is None else losses * weights[rows]).mean()

        self._fit(dataset, loss, chosen)

    def _advantage_weights(self, dataset: Dataset) -> Tensor:
        targets = self.agent.network.tensor(dataset.columns[self.target].astype(np.float32))
        targets = targets / (targets.std() + 1e-8)

        def values(rows: Ints) -> Tensor:
            return self._outputs(self.agent.network.values, dataset, rows)[0][:, 0]

        self._fit(dataset, lambda rows: mse_loss(values(rows), targets[rows]))
        episodes = dataset.episodes()
        with torch.no_grad():
            advantages = targets - torch.cat([values(rows) for rows in _chunks(episodes, np.arange(len(episodes)))])
        return (advantages / (advantages.std() + 1e-8) / self.settings.temperature).exp().clamp(max=_MOST_WEIGHT)

    @torch.no_grad()
    def _agreement(self, dataset: Dataset) -> dict[str, Any]:
        """How often the best move is the recorded one, in games that were not fitted."""
        episodes = dataset.episodes()
        held_out = hold_out(len(episodes))[1]
        outputs = [self._outputs(self.agent.network.logits, dataset, rows) for rows in _chunks(episodes, held_out)]
        agreed = torch.cat([logits.argmax(dim=1) == choices for logits, choices in outputs]).cpu().numpy()
        lengths = np.array([len(episodes[episode]) for episode in held_out])
        by_episode = np.add.reduceat(agreed, np.cumsum(lengths) - lengths, dtype=float)
        rate, interval = rate_interval(by_episode, lengths.astype(float), len(held_out))
        chance = float(np.mean(1 / dataset.view(_rows_of(episodes, held_out)).mask().sum(axis=1)))
        scores = {"agreement": rate, "agreement_ci95": interval, "chance_agreement": chance}
        return {"held_out_games": len(held_out), "held_out_decisions": len(agreed), **scores}


def fitted_rows(dataset: Dataset) -> Ints:
    """Those of the games that are not held out."""
    episodes = dataset.episodes()
    return _rows_of(episodes, hold_out(len(episodes))[0])


def _rows_of(episodes: list[Ints], chosen: Ints) -> Ints:
    return np.concatenate([episodes[episode] for episode in chosen])


def _chunks(episodes: list[Ints], chosen: Ints) -> list[Ints]:
    return [_rows_of(episodes, chosen[start : start + 64]) for start in range(0, len(chosen), 64)]
