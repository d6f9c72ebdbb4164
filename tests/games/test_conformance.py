"""The promises of `coev/games/base.py`, which every game keeps."""

from pathlib import Path

import numpy as np
import pytest
from shaped_games import SHAPES

from coev import check_game, load_agent
from coev.games.base import DRAW, LOSS, OVER, WIN
from coev.games.registry import load_game
from coev.support.errors import IllegalActionError

TEMPLATE = Path(__file__).parents[2] / "envs" / "own_game.py"
# Each game, with the optional packages that it needs.
GAMES = {
    "gin": (),
    "gin-standard": (),
    "tictactoe": (),
    "connect_four": (),
    "leduc": ("pyspiel",),
    "openspiel:kuhn_poker(players=3)": ("pyspiel",),
    "openspiel:goofspiel(num_cards=4)": ("pyspiel",),
    "openspiel:tic_tac_toe": ("pyspiel",),
    "classic/connect_four_v3": ("pygame",),
    "classic/rps_v2": ("pygame",),
    "classic/texas_holdem_v4:num_players=3": ("pygame", "rlcard"),
    f"{TEMPLATE}:env": (),
    **dict.fromkeys(SHAPES, ()),
}
ROWS = np.arange(8)


@pytest.fixture(params=GAMES, ids=lambda spec: getattr(spec, "__name__", None) or spec.rpartition("/")[2])
def game(request):
    for module in GAMES[request.param]:
        pytest.importorskip(module)
    return load_game(request.param)


def start(batch, rows, deals):
    """Seeds use all 64 bits."""
    seeds = (deals.astype(np.uint64) + np.uint64(1)) * np.uint64(0xD1342543DE82EF95)
    batch.reset(rows, seeds, ~seeds)


def turns(game, batch):
    """Plays at random, and gives each view before its move is made."""
    agent = load_agent("random", game)
    while len(live := np.flatnonzero(batch.mover != OVER)):
        view = batch.view(live)
        yield view
        batch.step(live, agent.act(view))


def ending(game, batch, rows):
    for _ in turns(game, batch):
        pass
    return [array[rows].tolist() for array in (batch.moves, batch.returns, batch.outcomes, batch.traces)]


def test_every_game_conforms(game):
    check_game(game, games=4)


def test_games_differ_and_keep_what_their_env_showed(game):
    with game.batch(len(ROWS)) as batch:
        start(batch, ROWS, ROWS)
        kept = [(view, repr(view.native(0))) for view in turns(game, batch)]
        assert all(repr(view.native(0)) == native for view, native in kept)
        assert len(set(batch.traces.tolist())) > 1


def test_an_illegal_move_is_refused_and_no_row_moves(game):
    with game.batch(2) as batch, game.batch(2) as untouched:
        rows = ROWS[:2]
        with pytest.raises(IllegalActionError, match="over"):
            batch.step(rows, np.zeros(2, np.int64))
        start(batch, rows, rows)
        start(untouched, rows, rows)
        first, second = batch.view(rows).mask()
        for illegal in (-1, game.num_actions, *np.flatnonzero(~second)[:1]):
            with pytest.raises(IllegalActionError, match=f"illegal action {illegal}"):
                batch.step(rows, np.array([first.argmax(), illegal]))
        assert ending(game, batch, rows) == ending(game, untouched, rows)


def test_every_finished_game_has_a_winner_or_is_drawn(game):
    with game.batch(len(ROWS)) as batch:
        start(batch, ROWS, ROWS)
        _, returns, outcomes, _ = ending(game, batch, ROWS)
    assert np.isfinite(returns).all() and np.shape(returns) == (len(ROWS), game.num_seats)
    allowed = [{DRAW}, {WIN, LOSS}] if game.num_seats > 1 else [{WIN}, {DRAW}, {LOSS}]
    assert all(set(row) in allowed for row in outcomes)


def test_an_observer_rebuilds_the_view_from_what_the_env_shows(game):
    with game.batch(1) as batch:
        start(batch, ROWS[:1], ROWS[:1])
        observers = [game.observer() for _ in range(game.num_seats)]
        for view in turns(game, batch):
            shown = view.native(0)
            if getattr(game, "mask_in", None) == "info":
                shown = {"observation": shown, "action_mask": view.mask()[0]}
            rebuilt = observers[view.seats[0]].view(shown, view.keys)
            assert (rebuilt.observation() == view.observation()).all() and (rebuilt.mask() == view.mask()).all()
