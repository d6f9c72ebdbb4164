"""The words of OpenSpiel's games, and the compact words of ours."""

import itertools

import numpy as np
import pytest
from gin_tools import cards
from llm_tools import in_other_suits, moved_action, openings, spec, with_sights

from coev import CoevError, evaluate, load_game
from coev.agents.base import take_turn
from coev.agents.uniform import RandomAgent
from coev.games.base import OVER
from coev.games.words import legal_actions, own_narrator
from coev.gin_rummy.engine.state import DRAWING, SHEDDING

pyspiel = pytest.importorskip("pyspiel")


def compact(view, row=0):
    return own_narrator(view.game).compact(view, row, legal_actions(view)[row])


def held(names):
    return sum(1 << card for card in cards(names))


def after(game, *actions):
    batch, row = load_game(game).batch(1), np.zeros(1, np.int64)
    batch.reset(row, row.astype(np.uint64), row.astype(np.uint64))
    for action in actions:
        batch.step(row, np.array([action]))
    return batch.view(row)


@pytest.mark.parametrize("prompt", ["full", "compact"])
@pytest.mark.parametrize("game", ["tictactoe", "connect_four", "leduc", "openspiel:goofspiel(num_cards=3)"])
def test_a_served_model_plays_with_no_describe(scripted, game, prompt):
    server = scripted()
    usage = evaluate(spec(host=server.url, prompt=prompt), "random", game, games=4).llm["agent"]
    assert usage["calls"] == len(server.requests) > 0 and usage["fallbacks"] == 0


@pytest.mark.parametrize(
    ("name", "string"),
    [
        ("kuhn_poker", "information_state_string"),
        ("leduc_poker", "information_state_string"),
        ("hearts", "information_state_string"),
        ("breakthrough(rows=5,columns=3)", "observation_string"),
        ("chess", "observation_string"),
    ],
)
def test_openspiels_words_are_those_of_a_state_that_shows_the_seat_the_same(name, string):
    game, rules, rows, told = load_game(f"openspiel:{name}"), pyspiel.load_game(name), np.arange(4), []
    histories, tell = [], game.tell
    game.tell = lambda history: histories.append(history) or tell(history)
    with game.batch(4) as batch:
        batch.reset(rows, rows.astype(np.uint64), rows.astype(np.uint64))
        while len(live := np.flatnonzero(batch.mover != OVER)) and len(told) < 12:
            told.append(batch.view(live))
            take_turn(RandomAgent(), batch, live)
    for view in told:  # Later steps have left each view as it was.
        scene, state, seat = compact(view, len(view) - 1), rules.new_initial_state(), int(view.seats[-1])
        for action in histories.pop():
            state.apply_action(action)
        recalls = rules.get_type().provides_information_state_tensor
        shown = state.information_state_tensor(seat) if recalls else state.observation_tensor(seat)
        assert view.observation()[-1] == pytest.approx(np.array(shown))
        assert scene.facts["position"] == f"You are player {seat}.\n{getattr(state, string)(seat).strip(chr(10))}"
        assert scene.moves == {state.action_to_string(action): action for action in state.legal_actions()}


def test_a_game_whose_strings_give_away_hidden_cards_has_no_words():
    game, history = (
        load_game("openspiel:go_fish"),
        [12, 6, 0, 4, 8, 7, 6, 12, 4, 7, 5, 9, 3, 8, 17, 19, 2, 3, 9, 25, 17, 8, 9],
    )
    assert game.tell([*history, 2]) != game.tell([*history, 8])  # They differ in a card that the rival drew.
    with pytest.raises(CoevError, match="has no words for openspiel:go_fish"):
        evaluate("llm:host=127.0.0.1:9", "random", game)


def test_a_stored_position_has_words_in_a_small_game_and_is_refused_in_a_large_one():
    view = openings(6, "leduc")
    stored = view.game.view_of(view.columns())
    assert [compact(stored, row) for row in range(6)] == [compact(view, row) for row in range(6)]
    view = openings(1, "openspiel:hearts")
    with pytest.raises(CoevError, match="needs describe="):
        compact(view.game.view_of(view.columns()))


def test_boards_that_are_alike_share_their_compact_words_and_keep_their_own_moves():
    top_left, bottom_right = compact(after("tictactoe", 0, 1)), compact(after("tictactoe", 8, 5))
    assert top_left.facts == bottom_right.facts and top_left.facts["position"] == "a b c d e f g O X"
    assert (top_left.moves["g"], bottom_right.moves["g"]) == (2, 2) and top_left.moves["a"] == 8
    columns = compact(after("connect_four", 3, 3, 0))
    assert columns.facts["position"] == "a O b c d O X e f g" and columns.moves["d"] == 3


def test_the_compact_words_of_gin_rummy_are_those_of_version_1():
    view = openings(1)
    sight = view.sights
    sight["hand"], sight["top"] = held("AS 2S 3S 7S 7H 9H TH KD KC 4D"), cards("7C")[0]
    sight["pile"], sight["phase"], sight["can_plain"] = held("7C JH KS"), DRAWING, 0b1100
    sight["can_discard"] = sight["can_knock"] = 0
    assert compact(view).facts == {
        "rules": "Gin Rummy. Unmelded cards, with their outs.",
        "position": "Deadwood 57 top seven H melds",
    }
    assert compact(view).moves == {"draw": 2, "take": 3}
    sight["hand"] |= held("5C")
    sight["phase"], sight["can_plain"], sight["can_discard"] = SHEDDING, 0, sight["hand"]
    # Clubs, diamonds, hearts and spades go by S, H, D and C. The outs are KH, 8H (with the nine alone, by 7H) and 7D.
    assert compact(view).facts["position"] == "Deadwood 62: king S1 H1 ten D nine D1 seven D1 C1 five S four H"
    assert compact(view).moves["king H"] == 6 + cards("KD")[0]


def test_all_suit_orders_share_one_compact_question():
    view = openings(1)
    orders = list(itertools.permutations(range(4)))
    view = with_sights(view, np.concatenate([in_other_suits(view.sights, order) for order in orders]))
    first = compact(view)
    for row, order in enumerate(orders):
        assert compact(view, row).facts == first.facts
        assert list(compact(view, row).moves.items()) == [
            (words, moved_action(one, order)) for words, one in first.moves.items()
        ]
