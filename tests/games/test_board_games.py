"""The built-in boards against PettingZoo's, their experts, and the line scorer."""

from collections import Counter

import numpy as np
import pettingzoo
import pytest
import torch

from coev import CoevConfig, CoevError, evaluate, load_agent, make_player
from coev.examples import connect_four as example
from coev.games.base import OVER
from coev.games.registry import load_game
from coev.networks.architecture import Architecture
from coev.networks.base import Shape
from coev.networks.lines import LineScorer

ROW = np.zeros(1, np.int64)


def first_legal(observation):
    return observation["action_mask"].argmax()


def after(game, moves):
    """The mover's observation once `moves` are made."""
    batch = load_game(game).batch(1)
    batch.reset(ROW, ROW.astype(np.uint64), ROW.astype(np.uint64))
    for move in moves:
        batch.step(ROW, np.array([move]))
    return batch.view(ROW).native(0)


def choices(agent, game, moves, tries=30):
    player, observation = make_player(agent, game), after(game, moves)
    return Counter(player.act(observation) for _ in range(tries))


@pytest.mark.parametrize("name", ["tictactoe", "connect_four"])
def test_a_built_in_board_follows_pettingzoos_move_for_move(name):
    pytest.importorskip("pygame")
    env, batch, rng = pettingzoo.make("aec", f"classic/{name}_v3"), load_game(name).batch(1), np.random.default_rng(0)
    full_board = [] if name == "tictactoe" else [int(move) for move in "010101101010232323323232454545545454666666"]
    endings = set()
    for script in [full_board, *([] for _ in range(80))]:
        env.reset()
        batch.reset(ROW, ROW.astype(np.uint64), ROW.astype(np.uint64))
        while not any(env.terminations.values()):
            theirs, ours = env.last()[0], batch.view(ROW).native(0)
            assert env.possible_agents[batch.mover[0]] == env.agent_selection
            for key in ("observation", "action_mask"):
                np.testing.assert_array_equal(ours[key], theirs[key], strict=True)
            action = script.pop(0) if script else rng.choice(np.flatnonzero(theirs["action_mask"]))
            env.step(action)
            batch.step(ROW, np.array([action]))
        assert batch.mover[0] == OVER and batch.returns[0].tolist() == list(env.rewards.values())
        endings.add(batch.returns[0, 0])
    assert endings == {1, 0, -1}


def test_random_tictactoe_is_drawn_as_often_as_the_game_tree_says():
    low, high = evaluate("random", "random", "tictactoe", 20_000).intervals["draw_rate"]
    assert low < 8 / 63 < high


@pytest.mark.parametrize("game", ["connect_four", "classic/connect_four_v3"])
def test_repeated_games_are_counted_once_and_openings_vary_them(game):
    if "/" in game:
        pytest.importorskip("pygame")
    repeated, opened = (evaluate(first_legal, first_legal, game, 40, openings=moves) for moves in (0, 6))
    assert (repeated.games, repeated.distinct_games) == (40, 2) and "2 distinct" in str(repeated)
    assert repeated.ci95[1] - repeated.ci95[0] > 0.8
    assert opened.distinct_games == 40 and opened.win_rate == opened.loss_rate


def test_minimax_never_loses():
    assert evaluate("minimax", "random", "tictactoe", 2000).loss_rate == 0
    itself = evaluate("minimax", "minimax", "tictactoe", 400)
    assert itself.draw_rate == 1 and itself.distinct_games > 300


def test_minimax_plays_every_best_move_and_no_other():
    assert set(choices("minimax", "tictactoe", [], 100)) == set(range(9))
    assert set(choices("minimax", "tictactoe", [0])) == {4}  # Only the centre holds a corner opening.
    assert set(choices("minimax", "tictactoe", [4], 60)) == {0, 2, 6, 8}


def test_mcts_reads_the_board_from_either_seat():
    pytest.importorskip("pyspiel")
    assert set(choices("mcts", "connect_four", [0, 6, 0, 6, 0, 6], 5)) == {0}
    assert set(choices("mcts", "connect_four", [0, 6, 0, 6, 0, 6, 1], 5)) == {6}
    assert set(choices("mcts:simulations=2000", "connect_four", [0, 0, 1, 1, 2], 3)) == {3}


def test_mcts_is_repeatable_and_gains_from_simulations():
    pytest.importorskip("pyspiel")
    one, two = (evaluate("mcts", "mcts:simulations=8", "connect_four", 20, threads=threads) for threads in (1, 2))
    assert one.model_dump(exclude={"seconds"}) == two.model_dump(exclude={"seconds"})
    assert one.verdict() == "beats"


@pytest.mark.parametrize(("agent", "game"), [("minimax", "connect_four"), ("mcts", "gin"), ("gold", "tictactoe")])
def test_an_expert_refuses_a_game_that_is_not_its_own(agent, game):
    if agent == "mcts":
        pytest.importorskip("pyspiel")
    with pytest.raises(CoevError, match=f"{agent} plays only .*, not {game}"):
        load_agent(agent, game)


@pytest.mark.parametrize("game", ["tictactoe", "connect_four", "leduc"])
def test_a_games_defaults_never_train_against_its_expert_and_welcome_seed_models(game):
    config = CoevConfig(game=game, seed_models=["random"])
    assert config.curriculum.named_opponents() == ["random"] != [config.benchmark_agent]


def test_the_line_scorer_shares_its_weights_along_a_row():
    torch.manual_seed(0)
    network = LineScorer(
        Architecture(kind="lines", hidden=(16, 32), activation="relu", board=(3, 9, 2)), Shape(3 * 9 * 2, 9)
    )
    boards = torch.zeros(2, 3, 9, 2)
    boards[0, 2, 3, 0] = boards[1, 2, 4, 0] = 1
    left, right = network.logits(torch.cat([boards.flatten(1), torch.ones(2, 9)], dim=1))
    torch.testing.assert_close(left[1:7], right[2:8], atol=1e-7, rtol=1e-4)
    assert left[3] != left[6] == left[7]


@pytest.mark.parametrize("algo", ["ppo", "trpo"])
def test_the_line_scorer_learns_a_board_without_gravity_and_reloads(algo, quick_train):
    network = {"kind": "lines", "board": (3, 3, 3)}
    result = quick_train(game="tictactoe", algo=algo, network=network, total_steps=4096, n_envs=32, eval_games=400)
    assert result.eval["random"].verdict() == "beats"
    assert evaluate(result.out_dir, "random", "tictactoe", 400).win_rate == result.eval["random"].win_rate


def test_a_board_that_does_not_fit_the_game_is_refused(quick_train):
    with pytest.raises(CoevError, match=r"network\.board is 6 x 7"):
        quick_train(game="tictactoe", network={"kind": "lines"})


@pytest.mark.slow
def test_the_example_trains_grades_and_plays_in_pettingzoos_env(tmp_path, capsys, monkeypatch):
    pytest.importorskip("pygame")
    pytest.importorskip("pyspiel")
    real_train = example.train
    few_games = {"curve_points": 1, "selection_games": 2, "eval_games": 4, "threads": 1}
    monkeypatch.setattr(example, "train", lambda config: real_train(config.model_copy(update=few_games)))
    example.main(steps=256, out=tmp_path)
    lines = capsys.readouterr().out.splitlines()
    board = "".join(lines[-6:])
    assert "of 4 games against mcts" in lines[0]
    assert board.count("X") - board.count("O") in (0, 1) and board.count("X") >= 4
