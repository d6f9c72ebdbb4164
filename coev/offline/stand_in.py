"""A small network that takes a slow teacher's seat, and is corrected by it in the positions that a learner reaches."""

import threading
from concurrent.futures import Future
from typing import Any

import numpy as np
import torch
from torch import Tensor

from coev.agents.base import Agent, Usage, total_usage
from coev.agents.neural import NetworkAgent
from coev.arena.intervals import wilson
from coev.curriculum.schedule import STAND_IN, StandInSettings
from coev.games.base import Columns, View
from coev.networks.architecture import architecture_for
from coev.networks.building import build_network
from coev.offline.dataset import Dataset
from coev.offline.imitation import Imitator, fitted_rows
from coev.offline.settings import Imitation
from coev.support.arrays import Ints

_REPLAYED = 2  # Recorded moves, and earlier live ones, rehearsed with each new one. So a refresh has a fixed cost.
_WEIGHTS, _LIVE_MOVES = f"{STAND_IN} weights", f"{STAND_IN} live moves"


class StandIn(Agent):
    name = STAND_IN

    def __init__(
        self, settings: StandInSettings, dataset: Dataset, teacher: Agent | None, seed: int, device: torch.device
    ) -> None:
        game = dataset.game
        architecture = settings.network or architecture_for({"kind": next(iter(game.networks), "mlp")}, game)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed + 1)
            network = build_network(architecture, game).to(device)
        self.agent = NetworkAgent(STAND_IN, network, game, settings.sample)
        self._settings = settings
        self._dataset = dataset
        self._fitted_rows = fitted_rows(dataset)
        self._teacher = teacher and teacher.fork()
        self._seed = seed
        self._live: Dataset | None = None
        self._report: dict[str, Any] = {}
        self._earlier_usage: Usage = {}  # The teacher's, before a resume.
        self._due = 0.0
        self._seen: list[Columns] | None = None  # Its positions in this rollout, if a refresh is due.
        self._labelling: Future[Dataset] | None = None

    def act(self, view: View) -> Ints:
        if self._seen is not None:
            self._seen.append(view.columns())
        return self.agent.act(view)

    def distil(self) -> None:
        self._report = self._imitator(steps=0).learn(self._dataset, None) | {"refreshes": []}
        del self._report["method"]
        if self._teacher:
            self._report["teachers"] = sorted({*self._report["teachers"], self._teacher.name})

    def begin_rollout(self, steps: int, budget: int) -> None:
        """Send the last rollout's positions to the teacher, and learn from any answers that have come."""
        if self._seen:
            self._labelling = self._ask_teacher(self._seen, np.random.default_rng([self._seed, steps]))
            self._due = steps / budget + self._settings.refresh_every
        if self._labelling and (self._settings.wait or self._labelling.done()):
            self._refresh(self._labelling.result(), steps)
            self._labelling = None
        self._seen = [] if self._teacher and not self._labelling and steps / budget >= self._due else None

    def report(self) -> dict[str, Any]:
        usage = total_usage([self._earlier_usage, self._teacher.usage() if self._teacher else {}])
        return self._report | {"llm": usage}

    def tensors(self) -> dict[str, dict[str, Tensor]]:
        live = {name: torch.from_numpy(column) for name, column in self._live.columns.items()} if self._live else {}
        return {_WEIGHTS: self.agent.network.state_dict(), _LIVE_MOVES: live}

    def restore(self, tensors: dict[str, dict[str, Tensor]], report: dict[str, Any]) -> None:
        self.agent.network.load_state_dict(tensors[_WEIGHTS])
        if _LIVE_MOVES in tensors:
            columns = {name: tensor.numpy() for name, tensor in tensors[_LIVE_MOVES].items()}
            self._live = Dataset(self.agent.game, columns, {})
        self._report, self._earlier_usage = report, report["llm"]

    def _imitator(self, steps: int) -> Imitator:
        fields = self._settings.model_dump(include={"dataset", "epochs", "batch_size", "learning_rate"})
        random = np.random.default_rng([self._seed, steps, 1])
        return Imitator(self.agent, Imitation.parse(fields), "outcome", 0.0, 1, random, lambda: None)

    def _ask_teacher(self, seen: list[Columns], random: np.random.Generator) -> Future[Dataset]:
        columns = {name: np.concatenate([part[name] for part in seen]) for name in seen[0]}
        count = len(next(iter(columns.values())))
        columns |= {
            name: np.zeros(count, self._dataset.columns[name].dtype) for name in ("action", "outcome", "return")
        }
        positions = Dataset(self.agent.game, columns | {"episode": np.arange(count)}, {})
        open_rows = np.flatnonzero(positions.view(np.arange(count)).mask().sum(axis=1) > 1)
        positions = positions.part(np.sort(random.permutation(open_rows)[: self._settings.live_moves]))
        labelled: Future[Dataset] = Future()

        def label(teacher: Agent) -> None:
            try:
                view = positions.view(np.arange(len(positions)))
                view.keys = random.integers(2**63, size=len(view), dtype=np.uint64)  # Fresh random bits, and no memory.
                positions.columns["action"][:], meant = teacher.label(view)
                labelled.set_result(positions.part(np.flatnonzero(meant)))
            except Exception as error:
                labelled.set_exception(error)

        if len(positions):  # A daemon, so that a run which has finished need not wait for moves it will never use.
            threading.Thread(target=label, args=(self._teacher,), daemon=True).start()
        else:
            labelled.set_result(positions)
        return labelled

    def _refresh(self, fresh: Dataset, steps: int) -> None:
        if not len(fresh):
            return
        view = fresh.view(np.arange(len(fresh)))
        best_moves = NetworkAgent(STAND_IN, self.agent.network, self.agent.game).act(view)
        agreement = float(np.mean(best_moves == fresh.columns["action"]))  # Before it learns them, so held out.
        scores = {"agreement": agreement, "agreement_ci95": wilson(agreement, len(fresh))}
        chance = float(np.mean(1 / view.mask().sum(axis=1)))
        self._report["refreshes"].append({"steps": steps, "moves": len(fresh), **scores, "chance_agreement": chance})

        imitator, lesson = self._imitator(steps), fresh
        for earlier in filter(None, (self._dataset, self._live)):
            rows = self._fitted_rows if earlier is self._dataset else np.arange(len(earlier))
            lesson = lesson.joined(earlier.part(imitator.random.permutation(rows)[: _REPLAYED * len(fresh)]))
        imitator.rehearse(lesson)
        self._live = self._live.joined(fresh) if self._live else fresh
