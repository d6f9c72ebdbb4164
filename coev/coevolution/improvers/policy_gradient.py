"""Learning from the outcomes of the model's own games.

It is REINFORCE with a baseline for each seat (as in SPIRAL; Liu et al., 2025). A pull toward an earlier self keeps
self-play from going in circles (Sokota et al., 2023).
"""

from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from coev.agents.base import take_turn
from coev.coevolution.improvers.lora import LoraImprover, LoraTrainer
from coev.coevolution.lesson import Lesson
from coev.games.base import OVER
from coev.games.teams import batch_of_sides, num_sides
from coev.llm.options import LlmOptions
from coev.llm.prompts.questions import Question
from coev.support.errors import CoevError
from coev.support.seeds import Stream, choice_keys, deal_seeds
from coev.support.settings import Count, NonNegative, Positive, Share
from coev.training.config import CoevConfig

# As a share of the first. With little at the start, the model settles on one move before it tells positions apart.
_LAST_EXPLORATION = 0.05


class _Move(NamedTuple):
    row: int
    side: int
    question: Question
    choice: int


class PolicyGradient(LoraImprover):
    llm_defaults: ClassVar = {"temperature": 1}

    updates: Count = 30
    learning_rate: Positive = 5e-4
    games: Annotated[Count, Field(ge=8, le=100_000)] = 32
    """For each update."""
    self_play: Share = 0.0
    """The share of games in which it has every seat. The rest are against the network."""
    pull: NonNegative = 0.6
    """The weight of the KL divergence from its earlier self."""
    refresh_every: Count = 20
    """Updates, after which the earlier self becomes the present one."""
    exploration: NonNegative = 0.3
    """The weight of the cross-entropy from uniform play. Entropy's own gradient fades once a move has become rare."""

    def check(self, llm: LlmOptions, config: CoevConfig) -> None:
        super().check(llm, config)
        if llm.temperature != 1:
            raise CoevError("a policy gradient needs the model to draw from its own policy, at temperature=1")

    def run_updates(self, lesson: Lesson, trainer: LoraTrainer) -> Generator[None, None, None]:
        earlier: dict[Question, Tensor] = {}
        questions: list[Question] = []
        while True:
            if trainer.step % self.refresh_every == 0:
                trainer.earlier, earlier = {name: one.detach().clone() for name, one in trainer.weights.items()}, {}
            with trainer.model.held_still():
                if len(questions) < self.games / 4:  # Then they will all come again, and one pass answers them.
                    trainer.model.probabilities(questions)
                moves, advantages = self._play(lesson, int(trainer.random.integers(2**63)))
            credit: dict[Question, Any] = {move.question: np.zeros(len(move.question.choices)) for move in moves}
            visits: dict[Question, float] = defaultdict(float)
            for move, advantage in zip(moves, advantages, strict=True):
                credit[move.question][move.choice] += advantage / len(moves)
                visits[move.question] += 1 / len(moves)
            questions = list(credit)
            if not questions:
                raise CoevError(f"the model had no choice of move in {self.games} games")
            new = [question for question in questions if question not in earlier]
            with _as_it_was(trainer):
                for scored in trainer.model.score(new):
                    earlier |= {new[index]: one.log_probs.cpu() for index, one in scored.items()}
            terms = [(torch.from_numpy(credit[one]).float(), visits[one], earlier[one]) for one in questions]
            trainer.update(questions, lambda index, log_probs: self._loss(trainer.progress, log_probs, *terms[index]))  # noqa: B023
            yield

    def _loss(self, progress: float, log_probs: Tensor, credit: Tensor, share: float, earlier: Tensor) -> Tensor:
        exploration = self.exploration * _LAST_EXPLORATION**progress
        penalty = self.pull * log_probs.exp() @ (log_probs - earlier) - exploration * log_probs.mean()
        return share * penalty - credit @ log_probs

    def _play(self, lesson: Lesson, seed: int) -> tuple[list[_Move], list[float]]:
        """Each choice that the model made, and by how much its game's return beat the baseline."""
        rows, moves, network, llm = np.arange(self.games), list[_Move](), lesson.network.fork(), lesson.llm
        alone, sides = rows < round(self.self_play * self.games), rows % num_sides(lesson.game)
        with batch_of_sides(lesson.game, self.games) as batch:
            batch.reset(rows, deal_seeds(Stream.TRAINING, seed, rows), choice_keys(Stream.TRAINING, seed, rows))
            while len(live := np.flatnonzero(batch.mover != OVER)):
                is_own = alone[live] | (batch.mover[live] == sides[live])
                if len(own := live[is_own]):
                    view = batch.view(own)
                    actions, asked = view.mask().argmax(axis=1), llm.questions(view)
                    answers = llm.requester.ask([one.question for one in asked.values()])
                    for (index, one), answer in zip(asked.items(), answers, strict=True):
                        actions[index], choice = (
                            one.scene.moves[answer.choice],
                            one.question.choices.index(answer.choice),
                        )
                        moves.append(_Move(own[index], batch.mover[own[index]], one.question.unseeded(), choice))
                    batch.step(own, actions)
                take_turn(network, batch, live[~is_own])
            returns = batch.returns.copy()
        advantages = np.zeros_like(returns)
        for side in range(returns.shape[1]):
            for games in filter(np.any, (alone, ~alone & (sides == side))):
                advantages[games, side] = returns[games, side] - returns[games, side].mean()
        chosen = np.array([advantages[move.row, move.side] for move in moves])
        return moves, (chosen / (returns.std() or 1)).tolist()


@contextmanager
def _as_it_was(trainer: LoraTrainer) -> Iterator[None]:
    def swap() -> None:
        for name, weight in trainer.weights.items():
            weight.data, trainer.earlier[name] = trainer.earlier[name], weight.data
        trainer.model.packer.forget()

    swap()
    try:
        with torch.no_grad():
            yield
    finally:
        swap()
