"""Leduc's listed tree against OpenSpiel, the CFR expert, and exact grading."""

import numpy as np
import pytest

from coev import CoevError, evaluate, load_agent, make_player
from coev.arena.exact import expected_return, exploitability
from coev.games.base import OVER
from coev.games.registry import load_game
from coev.tools.peers import DeepCfr, Nfsp, PolicyGradient, QLearning

pyspiel = pytest.importorskip("pyspiel")
KUHN, QUICK_CFR = "openspiel:kuhn_poker", "cfr:iterations=20"


@pytest.fixture(autouse=True, scope="module")
def own_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("coev.agents.cfr.user_cache_path", lambda _: folder)
        yield folder


def test_leduc_shows_and_pays_what_openspiel_does_and_a_deal_keeps_its_cards():
    game, rules, row = load_game("leduc"), pyspiel.load_game("leduc_poker"), np.zeros(1, np.int64)
    batch, agent, boards = game.batch(1), load_agent("random", game), {}
    for number in range(300):
        deal = number // 3
        batch.reset(row, np.array([deal], np.uint64), np.array([number], np.uint64))
        state = rules.new_initial_state()
        for seat in (0, 1):
            state.apply_action(batch.view(row, row + seat).observation()[0, 2:8].argmax())
        while batch.mover[0] != OVER:
            view = batch.view(row)
            if state.is_chance_node():
                card = view.observation()[0, 8:14].argmax()
                assert boards.setdefault(deal, card) == card
                state.apply_action_with_legality_check(card)
            assert view.seats[0] == state.current_player()
            assert view.observation()[0].tolist() == state.information_state_tensor()
            assert view.mask()[0].tolist() == state.legal_actions_mask()
            action = agent.act(view)
            batch.step(row, action)
            state.apply_action(action[0])
        assert state.is_terminal() and batch.returns[0].tolist() == state.returns()


def test_uniform_play_has_its_known_exploitability():
    """OpenSpiel's tests give NashConv, the sum over both seats."""
    for name, nash_conv in (("leduc", 4.747222222), (KUHN, 11 / 12)):
        game = load_game(name)
        assert exploitability(game, load_agent("random", game)) == pytest.approx(nash_conv / 2)


def test_cfr_nears_an_equilibrium_and_a_damaged_cache_is_solved_again(own_cache):
    game = load_game(KUHN)
    solved = exploitability(game, load_agent("cfr", game))
    assert 0 <= solved < 0.001
    assert exploitability(game, load_agent("cfr", game)) == solved
    (cached,) = own_cache.glob("cfr/kuhn_poker-500-*.json")
    cached.write_text("{")
    assert exploitability(game, load_agent("cfr", game)) == solved


@pytest.mark.parametrize("style", ["", ":sample=true"])
def test_the_arena_estimates_the_exact_return_of_a_network(style, quick_train):
    game = load_game("leduc")
    run = quick_train(game="leduc", benchmark_agent=QUICK_CFR, total_steps=1024)
    agent, cfr = load_agent(f"{run.out_dir}{style}", game), load_agent(QUICK_CFR, game)
    grade = evaluate(agent, cfr, game, 30_000)
    low, high = grade.intervals["mean_return"]
    assert abs(expected_return(game, agent, cfr) - grade.mean_return) < 0.75 * (high - low) < 0.1


def test_a_tree_and_the_generic_adapter_deal_at_the_games_odds():
    """Hiding the suits makes chance uneven."""
    listed, stepped = (load_game("openspiel:leduc_poker(suit_isomorphism=true)") for _ in range(2))
    stepped.nodes = np.inf
    assert listed.tree and not stepped.tree

    def always_calls(observation):
        return 1

    for game in (listed, stepped):
        low, high = evaluate(always_calls, always_calls, game, 3000).intervals["draw_rate"]
        assert low < 1 / 5 < high  # The second card dealt pairs the first.


def trained(peer, advances):
    for _ in range(advances):
        peer.advance()
    peer.finish()
    return peer.agent()


def test_q_learning_improves_on_uniform_play():
    game = load_game(KUHN)
    cfr, uniform = load_agent("cfr", game), load_agent("random", game)
    assert expected_return(game, trained(QLearning(game, 0), 3000), cfr) > expected_return(game, uniform, cfr) / 2


@pytest.mark.parametrize("kind", [Nfsp, PolicyGradient, DeepCfr])
def test_a_peer_gives_a_legal_policy_that_its_seed_decides(kind):
    pytest.importorskip("tree")
    game, brief = load_game(KUHN), {"num_traversals": 2, "policy_network_train_steps": 2} if kind is DeepCfr else {}
    first, again, other = (exploitability(game, trained(kind(game, seed, **brief), 5)) for seed in (0, 0, 1))
    assert first == again != other


def test_a_table_needs_a_tree_and_a_position_of_it():
    with pytest.raises(CoevError, match="cfr needs a game's whole tree"):
        load_agent("cfr", "openspiel:chess")
    with pytest.raises(CoevError, match="cannot reach"):
        make_player("cfr", KUHN).act({"observation": np.ones(11), "action_mask": [1, 1]})


def test_winning_more_pots_while_losing_chips_is_not_beating():
    def never_folds(observation):
        return observation["action_mask"].nonzero()[0][-1]

    grade = evaluate(never_folds, "cfr", "leduc", 4000)
    assert grade.verdict() == "loses to" and grade.win_rate > grade.loss_rate
    assert str(grade).startswith("never_folds has a mean return of -")
