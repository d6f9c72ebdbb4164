"""`ismcts`, `flat` and `oracle` as users meet them."""

import json
import subprocess
import sys
import tracemalloc
from contextlib import contextmanager
from itertools import count

import pytest
from gin_positions import positions
from gin_tools import as_observation, cards, legal, play_out

from coev import CoevConfig, CoevError, evaluate, load_agent, make_player, train
from coev.envs import gin_rummy
from coev.games.registry import load_game
from coev.gin_rummy.engine.actions import DISCARD, KNOCK
from coev.gin_rummy.search import agent as search
from coev.gin_rummy.search.challenge import Challenge
from coev.gin_rummy.search.guides import NetworkPrior
from coev.gin_rummy.search.race import Race

RULES = pytest.mark.parametrize("rules", ["gin", "gin-standard"])


@pytest.fixture
def waves(monkeypatch):
    """The shape, (deals, moves), of every wave that any search records."""
    shapes = []

    def noting(record):
        return lambda race, values: shapes.append(values.shape) or record(race, values)

    for kind in (Race, Challenge):
        monkeypatch.setattr(kind, "record", noting(kind.record))
    return shapes


def opening():
    batch, live = next(positions(load_game("gin"), "gold", 1))
    return batch.view(live)


def test_the_kinds_rank_as_they_should_against_gold():
    flat, fair, oracle = (evaluate(f"{name}:rollouts=10", "gold", games=150) for name in ("flat", "ismcts", "oracle"))
    assert flat.ci95[1] < fair.ci95[0]
    assert fair.ci95[1] < oracle.ci95[0]


@RULES
def test_a_move_does_not_depend_on_the_rest_of_the_batch(rules):
    game = load_game(rules)
    agent = load_agent("ismcts:rollouts=10", game)
    for batch, live in positions(game, "gold", 3):
        assert agent.act(batch.view(live)).tolist() == [agent.act(batch.view(row))[0] for row in live[:, None]]


def test_a_result_does_not_depend_on_threads():
    game = load_game("gin")
    game.batch_size = 4
    one, two = (evaluate("ismcts:rollouts=10", "gold", game, games=16, threads=threads) for threads in (1, 2))
    assert one.model_dump(exclude={"seconds"}) == two.model_dump(exclude={"seconds"})


def test_flat_search_tries_every_legal_move_on_every_deal(waves):
    load_agent("flat:rollouts=50").act(opening())
    assert sum(deals for deals, _ in waves) == 50
    assert {moves for _, moves in waves} == {opening().mask().sum()}


def test_the_tree_spends_at_most_the_same_total(waves):
    load_agent("ismcts:rollouts=300").act(opening())
    candidates = waves[0][1]
    assert waves[-1][1] < candidates
    assert sum(deals for deals, _ in waves) > 300  # The moves that dropped out left their share to the rest.
    assert sum(deals * moves for deals, moves in waves) <= 300 * candidates


@pytest.mark.parametrize(("budget", "expected"), [("seconds=20", 20), ("seconds=20,rollouts=16", 2)])
def test_a_search_stops_at_the_first_budget_that_runs_out(budget, expected, waves, monkeypatch):
    monkeypatch.setattr(search, "stopwatch", contextmanager(lambda: iter([count(1).__next__])))  # A second a wave.
    load_agent(f"flat:{budget}").act(opening())
    assert len(waves) == expected


def test_memory_does_not_grow_with_the_number_of_games():
    agent, peaks = load_agent("ismcts:rollouts=10"), []
    evaluate(agent, "gold", games=4)
    for games in (4, 40):
        tracemalloc.start()
        evaluate(agent, "gold", games=games)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 2000 * 36  # The arena's own rows. One kept search would take more than that.


@RULES
def test_a_player_searches_in_an_outside_env(rules):
    env = gin_rummy.env(rules=rules)
    env.reset(seed=3)
    players = {"player_0": make_player("ismcts:rollouts=120", rules), "player_1": make_player("flat:rollouts=4", rules)}
    totals = play_out(env, lambda agent, observation: players[agent].act(observation))
    assert totals["player_0"] > 0 > totals["player_1"]


@RULES
def test_a_player_can_be_asked_about_any_position(rules):
    for batch, live in positions(load_game(rules), "simple", 1):
        seen = batch.view(live).native(0)
        assert make_player("ismcts:rollouts=10", rules).act(seen) in legal(seen)


def test_search_keeps_a_card_that_would_let_the_rival_go_out():
    hand = cards("AS 2S 3S 4H 5H 6H 9S 7D 8D KC QH")
    seen = as_observation(
        [hand, cards("2C"), cards("TS JS 3C 9C"), cards("KS KH 4C 5C 6C TC TD TH AD AC")],
        [DISCARD + card for card in hand],
    )
    seen["action_mask"][DISCARD + cards("QH")[0]] = 0  # Just taken, which leaves gold with the king.
    assert make_player("gold").act(seen) == DISCARD + cards("KC")[0]
    assert make_player("ismcts").act(seen) != DISCARD + cards("KC")[0]


@pytest.mark.parametrize(("rules", "knocks"), [("gin", True), ("gin-standard", False)])
def test_search_knocks_unless_it_would_be_undercut(rules, knocks):
    hand = cards("AS 2S 3S 4H 5H 6H 7D 8D 9D 9S KC")
    seen = as_observation(
        [hand, cards("QC"), cards("QS"), cards("JS JH JD 4C 5C 6C TC TD TH 2D")],
        [DISCARD + card for card in hand] + [KNOCK + cards("KC")[0]],
    )
    assert (make_player("ismcts", rules).act(seen) >= KNOCK) == knocks


@pytest.mark.parametrize("guides", ["prior=ace", "value=ace", "prior=ace,value=ace", "prior=ace,policy=prior"])
def test_a_network_guides_search(guides):
    plain, guided = (evaluate(f"ismcts:rollouts=8{more}", "gold", games=20) for more in ("", f",{guides}"))
    assert guided.win_rate >= 0.3
    assert guided.mean_length != plain.mean_length


@RULES
def test_mastermind_picks_among_aces_moves_and_owes_nothing_to_gold(rules, monkeypatch, waves):
    for name in ("deadwood_prior", "Tree"):  # The two parts of search that follow gold's rule.
        monkeypatch.delattr(search, name)
    game = load_game(rules)
    mastermind, ace = load_agent("mastermind:rollouts=16", game), NetworkPrior(load_agent("ace", game))
    for batch, live in positions(game, "simple", 3):
        view = batch.view(live)
        assert (ace(view)[range(len(view)), mastermind.act(view)] >= 0.02).all()
    assert waves


def test_the_oracle_is_labelled_and_plays_matches(coev):
    done = coev("eval", "oracle:rollouts=4", "gold", "--game=gin-standard", "--match-to=100", "--games=4", "--json")
    grade = json.loads(done.stdout)
    assert (grade["agent"], grade["win_rate"]) == ("oracle:rollouts=4 (sees everything)", 1)
    assert "against oracle (sees everything)" in coev("eval", "gold", "oracle", "--games=2").stdout


def test_the_oracle_is_no_player():
    with pytest.raises(CoevError, match="needs the hidden cards"):
        make_player("oracle")
    with pytest.raises(CoevError, match="needs the hidden cards"):
        load_agent("oracle").act(opening())


@pytest.mark.slow
def test_search_and_the_oracle_are_curriculum_opponents(tmp_path):
    stages = [{"opponents": {"oracle:rollouts=2": 1, "ismcts:rollouts=2": 1}}]
    small = {"total_steps": 500, "eval_games": 2, "selection_games": 2, "curve_points": 1}
    result = train(CoevConfig(curriculum={"stages": stages}, out_dir=tmp_path, **small), progress=False)
    assert set(result.opponents) == {"oracle:rollouts=2 (sees everything)", "ismcts:rollouts=2"}
    assert all(record["losses"] > record["wins"] for record in result.opponents.values())


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("ismcts:rollouts=0", "rollouts: input should be greater than or equal to 1"),
        ("ismcts:rollouts=1e9", "rollouts: input should be less than"),
        ("ismcts:rollout=5", 'did you mean "rollouts"'),
        ("ismcts:seconds=0", "seconds: input should be greater than 0"),
        ("ismcts:policy=gold", "policy: input should be 'greedy', 'random' or 'prior'"),
        ("ismcts:belief=unifrom", 'did you mean "uniform"'),
        ("ismcts:prior=gold", "prior: gold is not a network"),
        ("ismcts:value=nowhere/run", "value: nowhere/run: no such run folder"),
        ("ismcts:value=ace,goal=return", "does not predict goal=return"),
        ("ismcts:value=ace,kind=flat", "kind: input should be 'ismcts'"),
        ("ismcts:policy=prior", "name one: prior=ace"),
        ("ismcts:turns=3", "turns goes with policy=prior"),
        ("flat:prior=ace", "takes no prior"),
        ("oracle:belief=learned", "takes no belief"),
    ],
)
def test_a_spec_that_cannot_work_is_refused_when_it_is_read(spec, cause):
    with pytest.raises(CoevError, match=cause) as refusal:
        load_agent(spec)
    assert "\n" not in str(refusal.value)


def test_a_search_plays_only_the_rules_that_it_was_loaded_for():
    with pytest.raises(CoevError, match="loaded for gin, not gin-standard"):
        load_agent(load_agent("ismcts"), "gin-standard")


@pytest.mark.slow
def test_only_searchers_load_search_and_it_needs_no_torch():
    program = (
        "import sys, coev; coev.load_agent('gold'); assert 'coev.gin_rummy.search.agent' not in sys.modules; "
        "coev.evaluate('ismcts:rollouts=2', 'gold', games=2); assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
