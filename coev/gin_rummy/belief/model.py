"""Opponent inference: which cards the rival holds, judged from what it took, passed and threw.

One small network, shared by all unseen cards, gives two answers. The first is each card's own chance. The
second is a distribution over whole hands, for search to draw from: cards drawn one by one would seldom meld
as a real hand does. A hand's log-probability is, up to a constant, the sum of its cards' appeal and of the
appeal of its traits. coev/gin_rummy/belief/training.py fits both.
"""

import json
from pathlib import Path
from typing import Any, cast

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from coev.games.base import Game, View
from coev.gin_rummy.belief.features import (
    FATES_SIZE,
    NUM_CLUES,
    NUM_TRAITS,
    TABLE_SIZE,
    clues,
    read_fates,
    read_table,
    secret_count,
)
from coev.gin_rummy.engine.cards import count, lowest
from coev.gin_rummy.engine.view import GinView, unseen
from coev.gin_rummy.game import GinRummy
from coev.support.arrays import Floats, Record, Records
from coev.support.compiled import kernel
from coev.support.errors import CoevError
from coev.support.files import check_format, write_atomically
from coev.support.threads import in_parallel, shares

FORMAT = "coev-belief/1"
_SHIPPED = Path(__file__).parent / "weights"

_TABLE_WIDTH, _CARD_WIDTH = 32, 16
WEIGHTS = np.dtype(
    [
        ("table", np.float32, (TABLE_SIZE, _TABLE_WIDTH)),
        ("table_bias", np.float32, _TABLE_WIDTH),
        ("table_to_card", np.float32, (_TABLE_WIDTH, _CARD_WIDTH)),
        ("table_to_trait", np.float32, (_TABLE_WIDTH, NUM_TRAITS)),
        ("clues", np.float32, (NUM_CLUES, _CARD_WIDTH)),
        ("chance", np.float32, _CARD_WIDTH),
        ("appeal", np.float32, _CARD_WIDTH),
    ]
)
# One seat's distribution over the rival's hands. All zeros make every hand as likely as the next.
APPEALS = np.dtype([("card", np.float32, 52), ("trait", np.float32, NUM_TRAITS)])
_LAYERS = np.dtype(
    [
        ("features", np.float32, TABLE_SIZE),
        ("table", np.float32, _TABLE_WIDTH),
        ("shared", np.float32, _CARD_WIDTH),
        ("scores", np.float32, 52),
        ("fates", np.int8, FATES_SIZE),
    ],
    align=True,
)
_SCORE_LIMIT = 15.0  # No unseen card is ever certain, either way.


class Belief:
    version = 1
    """Of the shipped beliefs' numbers. Networks are trained on them, so new weights need a new version."""

    def __init__(self, weights: Records) -> None:
        self.weights = weights

    def probabilities(self, view: View) -> Floats:
        """The chance that the rival holds each card, float32 (rows, 52). A row sums to the size of its hand."""
        sights = cast(GinView, view).sights
        probabilities = np.zeros((len(sights), 52), np.float32)
        parts = shares(len(sights), 48)
        in_parallel(
            lambda part: _fill_probabilities(sights[part], self.weights, np.zeros(1, _LAYERS), probabilities[part]),
            parts,
        )
        return probabilities

    def appeals(self, view: View) -> Records:
        """The distribution over whole hands, as APPEALS (rows,)."""
        sights = cast(GinView, view).sights
        appeals = np.zeros(len(sights), APPEALS)
        _fill_appeals(sights, self.weights, np.zeros(1, _LAYERS), appeals)
        return appeals

    def save(self, path: Path, game: Game, training: dict[str, Any]) -> None:
        """`training` says how the weights came about, and travels with them."""
        header = {"format": FORMAT, "game": game.name, "training": training}
        tensors = {name: self.weights[name][0].copy() for name in WEIGHTS.names or ()}
        write_atomically(path, safetensors.numpy.save(tensors, {"coev": json.dumps(header)}))


def uniform_belief() -> Belief:
    """Keeps the cards that the rival was seen to take, and holds all unseen ones equally likely."""
    return Belief(np.zeros(1, WEIGHTS))


def load_belief(game: Game, path: Path | None = None) -> Belief:
    """The belief in `path`, by default the one shipped for `game`."""
    if not isinstance(game, GinRummy):
        raise CoevError(f"a belief over hidden cards is for gin and gin-standard, not {game.name}")
    rules = "gin-standard" if game.standard else "gin"
    path = path or _SHIPPED / f"{rules}.safetensors"
    try:
        with safe_open(path, "np") as file:
            header = json.loads((file.metadata() or {}).get("coev", "null"))
            check_format(path, header, FORMAT)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, json.JSONDecodeError, OSError, TypeError) as error:
        raise CoevError(f"{path}: cannot be read as a belief ({error})") from None
    if header.get("game") != rules:
        raise CoevError(f"{path}: learned on {header.get('game')}, so it is no belief for {rules}")
    weights = np.zeros(1, WEIGHTS)
    for name in WEIGHTS.names or ():
        if name not in tensors or tensors[name].shape != WEIGHTS[name].shape or not np.isfinite(tensors[name]).all():
            raise CoevError(f'{path}: damaged: its weights "{name}" are missing, misshapen or not finite')
        weights[name] = tensors[name]
    return Belief(weights)


@kernel
def _score_cards(sight: Record, weights: Record, layers: Record, as_appeal: bool) -> None:
    """Run the network. `layers.scores` gets each unseen card's log-odds, or its appeal."""
    read_table(sight, layers.features)
    read_fates(sight, layers.fates)
    for j in range(_TABLE_WIDTH):
        unit = weights.table_bias[j]
        for i in range(TABLE_SIZE):
            unit += layers.features[i] * weights.table[i, j]
        layers.table[j] = max(unit, np.float32(0))
    for j in range(_CARD_WIDTH):
        unit = np.float32(0)
        for i in range(_TABLE_WIDTH):
            unit += layers.table[i] * weights.table_to_card[i, j]
        layers.shared[j] = unit

    head = weights.appeal if as_appeal else weights.chance
    cards = unseen(sight)
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        rows, score = clues(layers.fates, card), np.float32(0)
        for j in range(_CARD_WIDTH):
            unit = layers.shared[j]
            for row in rows:
                unit += weights.clues[row, j]
            score += max(unit, np.float32(0)) * head[j]
        layers.scores[card] = min(max(score, -_SCORE_LIMIT), _SCORE_LIMIT)


@kernel
def _fill_appeals(sights: Records, weights: Records, layers: Records, appeals: Records) -> None:
    for row, sight in enumerate(sights):
        _score_cards(sight, weights[0], layers[0], True)
        for card in range(52):
            appeals[row].card[card] = layers[0].scores[card] if unseen(sight) >> card & 1 else 0
        for i in range(_TABLE_WIDTH):
            for trait in range(NUM_TRAITS):
                appeals[row].trait[trait] += layers[0].table[i] * weights[0].table_to_trait[i, trait]


@kernel
def _fill_probabilities(sights: Records, weights: Records, layers: Records, probabilities: Floats) -> None:
    odds = np.empty(52)
    for row, sight in enumerate(sights):
        _score_cards(sight, weights[0], layers[0], False)
        live = cards = unseen(sight)
        for i in range(count(live)):
            odds[i] = np.exp(layers[0].scores[lowest(cards)])
            cards &= cards - 1
        scale, i = _scale_to_total(odds, count(live), secret_count(sight)), 0
        for card in range(52):
            if live >> card & 1:
                probabilities[row, card] = scale * odds[i] / (1 + scale * odds[i])
                i += 1
            elif sight.rival_shown >> card & 1:
                probabilities[row, card] = 1


@kernel
def _scale_to_total(odds: Floats, size: int, total: int) -> float:
    """The factor on all odds that makes their probabilities sum to `total`.

    The sum is concave in the factor, so Newton's method climbs to it from below without overshooting.
    """
    scale = 0.0
    for _ in range(64):
        reached = slope = 0.0
        for i in range(size):
            against = 1 / (1 + scale * odds[i])
            reached += 1 - against
            slope += odds[i] * against * against
        if total - reached < 1e-4:
            break
        scale += (total - reached) / slope
    return scale
