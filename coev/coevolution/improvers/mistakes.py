"""A model's costliest moves, as the network's critic prices them.

Where the two disagree, the game is dealt again and played up to that point twice, to go on with each one's move. The
cost is the difference in the critic's value at the next turn. Both share their luck, so little of it is in the cost.
"""

from typing import NamedTuple, cast

import numpy as np
import torch

from coev.agents.neural import NetworkAgent
from coev.coevolution.lesson import Lesson
from coev.games.base import OVER, Batch
from coev.games.teams import batch_of_sides, num_sides
from coev.games.words import Scene
from coev.support.arrays import Floats, Ints
from coev.support.seeds import Stream, choice_keys, deal_seeds
from coev.training.episodes import Episodes, OneOpponent
from coev.training.rewards import RewardFunction


class Mistake(NamedTuple):
    position: str
    played: str
    better: str
    cost: float


class _Dispute(NamedTuple):
    deal: int
    history: list[int]
    scene: Scene
    actions: tuple[int, int]  # The model's, and the network's.


def costliest_mistakes(lesson: Lesson, games: int, count: int) -> tuple[str, list[Mistake]]:
    """The rules in words, and at most `count` mistakes from `games` against the network. A fallback is not one."""
    if not (disputes := _disputes(lesson, games)):
        return "", []
    own, advised = _values(lesson, disputes).reshape(-1, 2).T
    worst: dict[str, Mistake] = {}
    for index in np.argsort(own - advised, kind="stable")[: np.sum(advised > own)]:
        scene, cost = disputes[index].scene, float(advised[index] - own[index])
        words = {action: text for text, action in scene.moves.items()}
        position, (played, better) = str(scene.facts["position"]), disputes[index].actions
        worst.setdefault(position, Mistake(position, words[played], words[better], cost))
    return str(disputes[0].scene.facts["rules"]), list(worst.values())[:count]


def _deal(batch: Batch, deals: Ints, seed: int) -> None:
    seeds, keys = (make(Stream.TRAINING, seed, deals) for make in (deal_seeds, choice_keys))
    batch.reset(np.arange(len(deals)), seeds, keys)


def _disputes(lesson: Lesson, games: int) -> list[_Dispute]:
    network, histories, disputes = cast(NetworkAgent, lesson.network), [list[int]() for _ in range(games)], []
    with batch_of_sides(lesson.game, games) as batch:
        _deal(batch, np.arange(games), lesson.seed)
        while len(live := np.flatnonzero(batch.mover != OVER)):
            actions, is_own = network.act(batch.view(live)), batch.mover[live] == live % num_sides(lesson.game)
            if len(own := live[is_own]):
                played, meant = lesson.llm.label(view := batch.view(own))
                advised, actions[is_own] = network.probabilities(view).argmax(axis=1), played
                for index, (scene, _) in lesson.llm.questions(view).items():
                    if meant[index] and played[index] != advised[index]:
                        pair = int(played[index]), int(advised[index])
                        disputes.append(_Dispute(own[index], histories[own[index]][:], scene, pair))
            for row, action in zip(live, actions, strict=True):
                histories[row].append(action)
            batch.step(live, actions)
    return disputes


def _values(lesson: Lesson, disputes: list[_Dispute]) -> Floats:
    """Of each dispute's two moves in turn, in the units of the network's rewards."""
    agent, config, branches = cast(NetworkAgent, lesson.network), lesson.config, [one for one in disputes for _ in "ab"]
    with batch_of_sides(lesson.game, len(branches)) as batch:
        pay = RewardFunction(config.reward, config.gamma, None, lesson.game, batch)
        games = Episodes(batch, OneOpponent(agent), pay, lesson.seed)
        games.start(games.rows)
        _deal(batch, np.array([one.deal for one in branches]), lesson.seed)
        for move in range(max(len(one.history) for one in branches)):
            rows = np.flatnonzero([move < len(one.history) for one in branches])
            batch.step(rows, np.array([branches[row].history[move] for row in rows]))
        games.seats[:] = batch.mover
        pay.reset(games.rows, games.seats)
        values, over = games.step(np.array([one.actions for one in disputes]).ravel())
        if len(live := np.flatnonzero(~over)):
            inputs = agent.network.tensor(games.encode(agent.encoder, agent.network.shape, live).inputs)
            with torch.no_grad():
                values[live] += config.gamma * agent.network.values(inputs)[:, 0].cpu().numpy()
    return values
