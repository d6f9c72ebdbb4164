"""Learns a belief from an agent's games against itself, and grades one on games that it has not seen."""

from typing import Any, NamedTuple, cast

import numpy as np
import torch
from scipy.special import xlogy
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from coev.agents.base import Agent
from coev.arena.contest import ContestSettings, contest
from coev.arena.intervals import mean_interval
from coev.games.base import Game, View
from coev.gin_rummy.belief.features import (
    FATES_SIZE,
    NUM_CLUES,
    TABLE_SIZE,
    clues,
    read_fates,
    read_table,
    traits,
)
from coev.gin_rummy.belief.model import WEIGHTS, Belief
from coev.gin_rummy.engine.batch import OpenView
from coev.gin_rummy.engine.cards import count, lowest
from coev.gin_rummy.engine.view import GinView, unseen
from coev.support.arrays import Floats, Ints, Records, Seeds
from coev.support.compiled import kernel
from coev.support.seeds import Stream, below
from coev.support.threads import torch_threads

_BATCH = 256
_LEARNING_RATE = 0.02


class Histories(NamedTuple):
    """Positions from self-play, each with the answer."""

    view: GinView
    rival_held: Ints
    deals: Seeds  # Equal for the positions of one deal.


class _Lessons(NamedTuple):
    table: Floats  # (positions, TABLE_SIZE)
    clues: Floats  # (positions, 52, NUM_CLUES): how many times each card has each clue.
    # One secret card is taken out of the rival's hand, and must be told from the cards of the stock.
    missing: Ints  # (positions,)
    traits_with: Ints  # (positions, 52, 2): the hand's traits with each card in the missing one's place.


class _Recorder(Agent):
    """Notes the rival's cards at each of an agent's turns. The agent itself is not shown them."""

    sees_everything = True

    def __init__(self, agent: Agent, noted: list[OpenView]) -> None:
        self.name = agent.name
        self._agent = agent
        self._noted = noted

    def fork(self) -> "_Recorder":
        return _Recorder(self._agent.fork(), self._noted)

    def act(self, view: View) -> Ints:
        seen = cast(OpenView, view)
        self._noted.append(seen)
        return self._agent.act(GinView(seen.game, seen.rules, seen.rows, seen.sights))


def self_play(game: Game, agent: Agent, games: int, seed: int, stream: Stream) -> Histories:
    """One seat's positions from each game. Learn from the TRAINING stream, and grade on GRADING."""
    noted: list[OpenView] = []
    contest(game, _Recorder(agent, noted), agent, ContestSettings.parse({"games": games, "seed": seed}), stream)
    sights = np.concatenate([view.sights for view in noted], dtype=noted[0].sights.dtype)
    rival_held = np.concatenate([view.hands["held"][np.arange(len(view)), 1 - view.seats] for view in noted])
    # The eight cards at the bottom of the deck tell one deal from another.
    deals = np.concatenate([view.hands["deck"][:, :8] for view in noted]).view(np.uint64)[:, 0]
    return Histories(GinView(game, noted[0].rules, np.arange(len(sights)), sights), rival_held, deals)


def fit_belief(histories: Histories, epochs: int, seed: int) -> Belief:
    """Chances are fitted by log-loss, and the distribution over hands by pseudo-likelihood (Besag, 1975)."""
    rng = np.random.default_rng(seed)
    weights = {
        name: torch.tensor(rng.normal(0, 0.15, WEIGHTS[name].shape), dtype=torch.float32, requires_grad=True)
        for name in WEIGHTS.names or ()
    }
    sights, held = histories.view.sights, histories.rival_held
    in_doubt = np.flatnonzero(held != sights["rival_shown"])
    batches = [
        rows for _ in range(epochs) for rows in np.array_split(rng.permutation(in_doubt), len(in_doubt) // _BATCH + 1)
    ]
    optimiser = torch.optim.Adam(weights.values(), _LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(batches))
    with torch_threads(1):
        for rows in batches:
            optimiser.zero_grad()
            _loss(weights, sights[rows], held[rows], rng.integers(2**64, size=len(rows), dtype=np.uint64)).backward()
            optimiser.step()
            schedule.step()
    fitted = np.zeros(1, WEIGHTS)
    for name, tensor in weights.items():
        fitted[name] = tensor.detach().numpy()
    return Belief(fitted)


def log_losses(beliefs: dict[str, Belief], histories: Histories) -> dict[str, Any]:
    """Each belief's log-loss in nats for an unseen card, with a 95% interval that takes the deal as its unit."""
    held, live = _flags(histories.rival_held), _unseen_flags(histories.view.sights)
    deal = np.unique(histories.deals, return_inverse=True)[1]
    graded = {}
    for name, belief in beliefs.items():
        probabilities = belief.probabilities(histories.view).astype(float)
        losses = -(xlogy(held, probabilities) + xlogy(~held, 1 - probabilities)).sum(axis=1)
        totals, cards = (np.bincount(deal, each).astype(float) for each in (losses, live.sum(axis=1)))
        mean, interval = mean_interval(totals, cards)
        graded[name] = {"log_loss": mean, "ci95": interval}
    return graded


def _flags(cards: Ints) -> Any:
    return (cards[:, None] >> np.arange(52) & 1).astype(bool)


def _unseen_flags(sights: Records) -> Any:
    return ~_flags(sights["hand"] | sights["pile"] | sights["rival_shown"])


def _loss(weights: dict[str, Tensor], sights: Records, held: Ints, bits: Seeds) -> Tensor:
    size = len(sights)
    lessons = _Lessons(
        table=np.zeros((size, TABLE_SIZE), np.float32),
        clues=np.zeros((size, 52, NUM_CLUES), np.float32),
        missing=np.zeros(size, np.int64),
        traits_with=np.zeros((size, 52, 2), np.int64),
    )
    _prepare(sights, held, bits, np.zeros(FATES_SIZE, np.int8), lessons)
    features, counts, missing, traits_with = map(torch.from_numpy, lessons)
    live, truth = torch.from_numpy(_unseen_flags(sights)), torch.from_numpy(_flags(held))

    table = (features @ weights["table"] + weights["table_bias"]).relu()
    cards = (counts @ weights["clues"] + (table @ weights["table_to_card"])[:, None]).relu()
    log_odds, appeal = (cards @ torch.stack([weights["chance"], weights["appeal"]], dim=1)).unbind(dim=2)
    by_card = binary_cross_entropy_with_logits(log_odds, truth.float(), live.float(), reduction="sum") / size

    trait_appeal = (table @ weights["table_to_trait"]).gather(1, traits_with.view(size, -1)).view(size, 52, 2)
    could_be = (live & ~truth).scatter(1, missing[:, None], True)
    by_hand = cross_entropy((appeal + trait_appeal.sum(dim=2)).masked_fill(~could_be, -torch.inf), missing)
    return by_card + by_hand


@kernel
def _prepare(sights: Records, held: Ints, bits: Seeds, fates: Ints, lessons: _Lessons) -> None:
    for row, sight in enumerate(sights):
        read_table(sight, lessons.table[row])
        read_fates(sight, fates)
        secret = held[row] & ~sight.rival_shown
        for _ in range(below(bits[row], count(secret))):
            secret &= secret - 1
        lessons.missing[row] = lowest(secret)
        rest = held[row] ^ 1 << lowest(secret)
        for card in range(52):
            if unseen(sight) >> card & 1:
                for clue in clues(fates, card):
                    lessons.clues[row, card, clue] += 1
                for which, trait in enumerate(traits(rest | 1 << card, sight.pile)):
                    lessons.traits_with[row, card, which] = trait
