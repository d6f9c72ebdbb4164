"""DAgger (Ross et al., 2011), online: the model plays, and learns the network's policy in each position that it meets.

A label costs far less than a pass of the model, so each position is used once. The pass that learns from it also
chooses the move.
"""

from collections.abc import Generator
from typing import Annotated, cast

import numpy as np
import torch
from pydantic import Field

from coev.agents.mixture import Mixture
from coev.agents.neural import NetworkAgent
from coev.agents.uniform import RandomAgent
from coev.coevolution.improvers.lora import LoraImprover, LoraTrainer
from coev.coevolution.lesson import Lesson
from coev.games.teams import batch_of_sides
from coev.llm.prompts.questions import Question
from coev.support.arrays import Ints
from coev.support.errors import CoevError
from coev.support.settings import Count, Positive, Share
from coev.training.episodes import Episodes, OneOpponent
from coev.training.rewards import Reward, RewardFunction

_GAMES_FOR_A_ROW = 16  # Of a batch, so that one batch after another is of other games.
_STAGGER = 60  # Moves by the network alone, after which the games are at all stages.
_LED = 0.25  # Over this share of the run, the network hands the moves over to the model.
_MOST_FORCED = 10_000


class Dagger(LoraImprover):
    updates: Count = 60
    learning_rate: Positive = 1e-3
    batch_size: Annotated[Count, Field(le=1024)] = 16
    random_share: Share = 0.25
    """Of the games that are against `random`, which reaches positions that the network avoids."""

    def run_updates(self, lesson: Lesson, trainer: LoraTrainer) -> Generator[None, None, None]:
        game, teacher, random = lesson.game, cast(NetworkAgent, lesson.network.fork()), trainer.random
        rival = Mixture([lesson.network.fork(), RandomAgent()], [1 - self.random_share, self.random_share])
        with batch_of_sides(game, _GAMES_FOR_A_ROW * self.batch_size) as batch:
            pay = RewardFunction(Reward(), 1.0, None, game, batch)
            games = Episodes(batch, OneOpponent(rival), pay, int(random.integers(2**63)))

            def play(actions: Ints) -> None:
                games.start(np.flatnonzero(games.play(actions)))

            games.start(games.rows)
            for _ in range(_STAGGER):
                play(teacher.act(batch.view(games.rows)))
            forced = 0
            while forced < _MOST_FORCED:
                view = batch.view(games.rows)
                labels, actions, asked = teacher.probabilities(view), teacher.act(view), lesson.llm.questions(view)
                alike: dict[Question, list[int]] = {}
                for row in random.permutation(list(asked)).tolist():
                    alike.setdefault(asked[row].question.unseeded(), []).append(row)
                questions, forced = list(alike), 0 if alike else forced + 1
                count = -(-len(questions) // self.batch_size)
                for part in (questions[start::count] for start in range(count)):
                    wanted = [np.mean([labels[row, asked[row].actions()] for row in alike[one]], 0) for one in part]
                    targets = [torch.from_numpy(one / len(part)).float() for one in wanted]
                    own = trainer.update(part, lambda index, log_probs: -targets[index] @ log_probs)  # noqa: B023
                    for question, log_probs in zip(part, own, strict=True):
                        for row in alike[question]:
                            if random.random() < trainer.progress / _LED:
                                drawn = np.argmax(log_probs.numpy() + random.gumbel(size=len(log_probs)))
                                actions[row] = asked[row].actions()[drawn]
                    yield
                play(actions)
        raise CoevError(f"{game.name} leaves the model no choice of move")
