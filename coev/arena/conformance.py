"""`check_game`: plays a game at random, and tests each promise that training and grading rely on."""

import json
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from coev.agents.base import sample_actions
from coev.arena.evaluation import Evaluation
from coev.games.base import DRAW, LOSS, OVER, WIN, Batch, Game, View
from coev.games.encoders import OBSERVATION, make_encoder
from coev.games.registry import GameSpec, load_game
from coev.support.arrays import Ints, Seeds
from coev.support.errors import CoevError, IllegalActionError
from coev.support.seeds import Stream, choice_keys, deal_seeds
from coev.support.settings import Count, Seed, Settings

_MOST_MOVES = 100_000
_REPLAYED_ALONE = 3

_Record = list[list[bytes]]  # For each game, all that was shown and paid at each move.


class _Options(Settings):
    games: Annotated[Count, Field(le=100_000)]
    seed: Seed


def check_game(game: GameSpec, games: int = 32, seed: int = 0) -> None:
    """Play `games` games of `game` at random, and raise a `CoevError` that names the first promise that it breaks.

    It checks shapes and types; that only the mover has legal actions, and that illegal ones are refused; that games
    end; that a view stays as it was; and that a seed gives the same game again, in a used row, and in a batch of any
    size. It cannot know what your game should hide, so it does not check that.
    """
    options, rules = _Options.parse({"games": games, "seed": seed}), load_game(game)
    try:
        _check_declarations(rules)
        numbers = np.arange(options.games)
        seeds, keys = (make(Stream.PLAY, options.seed, numbers) for make in (deal_seeds, choice_keys))
        with rules.batch(len(seeds)) as batch:
            _require((batch.mover == OVER).all(), "every game of a new batch must be over until it is reset")
            first = _play(rules, batch, seeds, keys)
            again = _play(rules, batch, seeds[::-1].copy(), keys[::-1].copy())[::-1]
        _require(first == again, "a seed must give the same game again; draw all chance from it, and clear all state")
        for row in range(min(_REPLAYED_ALONE, len(seeds))):
            with rules.batch(1) as batch:
                alone = _play(rules, batch, seeds[row : row + 1], keys[row : row + 1])
            _require(alone == [first[row]], "a game must go the same way alone as among others")
    except _Broken as broken:
        raise CoevError(f"{getattr(rules, 'name', type(rules).__name__)}: {broken}") from None


class _Broken(Exception):
    pass


def _require(holds: Any, promise: str) -> None:
    if not holds:
        raise _Broken(promise)


def _check_declarations(game: Game) -> None:
    _require(isinstance(getattr(game, "name", None), str), "`name` must be text")
    for name in ("num_seats", "num_actions", "observation_size", "batch_size"):
        value = getattr(game, name, None)
        _require(isinstance(value, int | np.integer) and value > 0, f"`{name}` must be a whole number above 0")
    try:
        json.dumps(game.describe_rules())
    except TypeError:
        raise _Broken("`describe_rules` must give what JSON can hold") from None


def _play(game: Game, batch: Batch, seeds: Seeds, keys: Seeds) -> _Record:
    rows = np.arange(len(seeds))
    record: _Record = [[] for _ in rows]
    batch.reset(rows, seeds, keys)
    _require(
        batch.returns.shape == batch.outcomes.shape == (len(rows), game.num_seats),
        "`returns` and `outcomes` must be (size, seats)",
    )
    for move in range(_MOST_MOVES):
        _require(((batch.mover >= OVER) & (batch.mover < game.num_seats)).all(), "`mover` must be a seat or OVER")
        if not len(live := np.flatnonzero(batch.mover != OVER)):
            _check_endings(game, batch, rows)
            return [
                [*moves, batch.returns[row].tobytes(), batch.traces[row].tobytes()] for row, moves in enumerate(record)
            ]
        _require((batch.moves[live] == move).all(), "`moves` must count the moves since the reset")
        view = batch.view(live)
        _check_view(game, batch, view, live, keys[live])
        shown, mask = view.observation().copy(), view.mask().copy()
        for index, row in enumerate(live):
            record[row].append(shown[index].tobytes() + mask[index].tobytes() + batch.returns[row].tobytes())
        _check_refusal(
            batch, live[:1], np.flatnonzero(~mask[0])[:1] if not mask[0].all() else np.array([game.num_actions])
        )
        batch.step(live, sample_actions(view, mask))
        unchanged = np.array_equal(view.observation(), shown) and np.array_equal(view.mask(), mask)
        _require(unchanged, "a step must leave earlier views as they were; give each view its own arrays")
    raise _Broken(f"a game must end, and one passed {_MOST_MOVES:,} moves")


def _check_view(game: Game, batch: Batch, view: View, rows: Ints, keys: Seeds) -> None:
    shown, mask = view.observation(), view.mask()
    shape = (len(rows), game.observation_size)
    _require(shown.shape == shape and shown.dtype == np.float32, f"observations must be float32 of shape {shape}")
    _require(np.isfinite(shown).all(), "observations must be finite")
    shape = (len(rows), game.num_actions)
    _require(mask.shape == shape and mask.dtype == bool, f"masks must be bool of shape {shape}")
    _require(mask.any(axis=1).all(), "the mover must have a legal action")
    _require((view.seats == batch.mover[rows]).all() and (view.rows == rows).all(), "a view must be that of the movers")
    in_match = view.scores is not None  # Each of its hands has a key of its own.
    _require(in_match or (view.keys == keys).all(), "a view must carry the keys of its reset")
    _require(
        np.array_equal(batch.view(rows, view.seats).observation(), shown),
        "a seat's view must not change by being asked for",
    )
    if game.num_seats > 1:
        waiting = batch.view(rows, (view.seats + 1) % game.num_seats)
        _require(not waiting.mask().any(), "a seat that is not to move must have no legal action")
    if not view.moves.any():
        for features in (OBSERVATION, *game.encoders):
            encoder = make_encoder(features, game)
            inputs, shape = encoder.encode(view).inputs, (len(rows), encoder.size + encoder.num_choices)
            _require(
                inputs.shape == shape and inputs.dtype == np.float32,
                f"the features {features} must be float32 of shape {shape}",
            )


def _check_refusal(batch: Batch, row: Ints, illegal: Ints) -> None:
    try:
        batch.step(row, illegal)
    except IllegalActionError:
        return
    raise _Broken(f"the illegal action {illegal[0]} must raise IllegalActionError")


def _check_endings(game: Game, batch: Batch, rows: Ints) -> None:
    _require(np.isfinite(batch.returns).all(), "returns must be finite")
    _require(np.isin(batch.outcomes, (WIN, DRAW, LOSS)).all(), "an outcome must be 1, 0 or -1")
    _check_refusal(batch, rows[:1], np.zeros(1, np.int64))
    seats = rows % game.num_seats
    last = batch.view(rows, seats)
    _require(not last.mask().any(), "nobody may have a legal action once the game is over")
    _require(last.observation().shape == (len(rows), game.observation_size), "a finished game must still give views")
    statistics = batch.statistics(rows, seats)
    for name, values in statistics.items():
        _require(
            np.shape(values) == rows.shape and np.isfinite(values).all(),
            f"the statistic {name} must be one number a row",
        )
        _require(
            name not in Evaluation.model_fields, f"the statistic {name} must have a name that a grade does not use"
        )
    for kind in game.win_kinds:
        _require(f"{kind}_rate" in statistics, f"the kind of win {kind} needs a statistic called {kind}_rate")
    if game.potential_name:
        _require(np.shape(batch.potential(rows, seats)) == rows.shape, "the potential must be one number a row")
