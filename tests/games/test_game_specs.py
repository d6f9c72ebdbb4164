"""Every way to name a game or an expert, from Python and from the command line."""

import json
import subprocess
import sys
from pathlib import Path

import pettingzoo
import pytest
from shaped_games import Cues, NoMask

from coev import CoevConfig, CoevError, evaluate, load_agent, make_player
from coev.envs import gin_rummy
from coev.games.registry import load_game

TEMPLATE = Path(__file__).parents[2] / "envs" / "own_game.py"
CONNECT_FOUR = "pettingzoo.classic.connect_four.connect_four:env"


@pytest.mark.slow
def test_the_defaults_learn_the_template_game_perfectly(coev, tmp_path):
    """Of the 20 piles, 15 are won by the first to move, so against perfect play the most to win is a half."""
    game, expert = f"{TEMPLATE}:env", f"{TEMPLATE}:expert"
    options = ["--set", f"benchmark_agent={expert}", "--set", "eval_games=200", "--set", "curve_points=2"]
    trained = coev("train", "--game", game, "--steps", 100_000, "--threads", 1, "--out", tmp_path, *options)
    assert trained.returncode == 0
    grade = json.loads(coev("eval", tmp_path, expert, "--game", game, "--games", 400, "--json").stdout)
    assert (grade["game"], grade["win_rate"]) == ("nim_v0", 0.5)


def test_the_template_passes_pettingzoos_own_api_test():
    from pettingzoo.test import api_test

    from coev.support.references import resolve

    with pytest.warns(UserWarning):  # Its advice on naming and on Dict spaces.
        api_test(resolve(f"{TEMPLATE}:env")(), num_cycles=50)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "needs", "seats"),
    [
        ("classic/leduc_holdem_v4", "rlcard", 2),
        ("classic/texas_holdem_v4:num_players=3", "rlcard", 3),
        ("chess_v6", "chess", 2),
        ("classic/rps-v2", "pygame", 2),
        ("pettingzoo.classic.rps.rps:parallel_env", "pygame", 2),
        ("openspiel:kuhn_poker(players=3)", "pyspiel", 3),
        ("openspiel:python_kuhn_poker", "pyspiel", 2),
        ("hanabi_v5", "shimmy", 2),
    ],
)
def test_other_peoples_games_train_and_are_graded_from_every_seat(game, needs, seats, quick_train):
    pytest.importorskip(needs)
    pytest.importorskip("pygame")
    result = quick_train(game=game, n_envs=4, total_steps=128, selection_games=1, eval_games=1)
    assert (result.steps, result.eval["random"].games) == (128, seats)
    assert load_agent(result.out_dir, game).game.num_seats == seats


def test_a_network_moves_between_pettingzoos_env_and_the_built_in_game(quick_train):
    module = pytest.importorskip("pettingzoo.classic.connect_four.connect_four")
    result = quick_train(env_fn=module.env, env_id="mine", eval_games=20)
    assert result.game == result.eval["random"].game == "mine"
    for game in ("connect_four", CONNECT_FOUR, "classic/connect_four_v3", module.raw_env):
        grade = evaluate(result.out_dir, "random", game, 20)
        assert (grade.win_rate, grade.mean_length) == (
            result.eval["random"].win_rate,
            result.eval["random"].mean_length,
        )
    with pytest.raises(CoevError, match="trained on mine, so it cannot play tictactoe"):
        load_agent(result.out_dir, "tictactoe")


def test_a_network_is_refused_by_another_game_of_the_same_shape(quick_train):
    run = quick_train(env_fn=Cues).out_dir
    with pytest.raises(CoevError, match="trained on Cues, so it cannot play NoMask"):
        load_agent(run, NoMask)


def test_env_id_alone_names_the_game_and_brings_its_defaults():
    config = CoevConfig(env_id="tictactoe")
    assert (config.game, config.benchmark_agent) == ("tictactoe", "minimax")


def test_players_take_their_seats_in_pettingzoos_env():
    pytest.importorskip("pygame")
    env = pettingzoo.make("aec", "classic/tictactoe_v3")
    players = {name: make_player("minimax", "tictactoe", seed) for seed, name in enumerate(env.possible_agents)}
    for _ in range(10):
        env.reset()
        for player in players.values():
            player.reset()
        for name in env.agent_iter():
            observation, reward, over, _, info = env.last()
            assert reward == 0
            env.step(None if over else players[name].act(observation, info))


def test_our_gin_env_as_a_function_is_the_game_that_gold_plays():
    by_name, by_function = (
        evaluate("gold", "simple", game, 100)
        for game in ("gin:knock_reward=0.25", lambda: gin_rummy.env(knock_reward=0.25))
    )
    assert by_function.model_dump(exclude={"seconds"}) == by_name.model_dump(exclude={"seconds"})
    assert load_game(lambda: gin_rummy.env(opponents_hand_visible=True)).observation_size == 5 * 52


def test_a_users_files_import_their_neighbours_and_take_settings_in_workers(tmp_path, monkeypatch, quick_train):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_rules.py").write_text(TEMPLATE.read_text())
    (tmp_path / "random.py").write_text("from my_rules import env")
    assert load_game("my_rules:env:most_stones=9").observation_size == 10
    result = quick_train(game="random.py:env:most_stones=5", workers=1)
    assert result.rules == {"most_stones": 5}


@pytest.mark.parametrize(
    ("agent", "game", "cause"),
    [
        ("random", "conect_four", 'did you mean "connect_four"?'),
        ("random", "classic/chess_v5", "did you mean"),
        ("random", "tictactoe:size=4", "has no settings"),
        ("random", "gin:fast", 'unknown game "gin:fast"'),
        ("random", "missing.py:env", "missing.py: no such file"),
        ("random", "no_such_module:env", "no module named 'no_such_module'"),
        ("random", str(TEMPLATE), "name the function"),
        ("random", f"{TEMPLATE}:evn", 'did you mean "env"?'),
        ("random", f"{TEMPLATE}:expert", "cannot be called to make an env"),
        ("random", f"{TEMPLATE}:MOST_TAKEN", "cannot be called to make an env"),
        ("random", f"{TEMPLATE}:env:stones=3", "unexpected keyword argument 'stones'"),
        ("random", "classic/rps_v2:hands=3", "unexpected keyword argument 'hands'"),
        ("random", "openspiel:kuhn_pocker", 'did you mean "kuhn_poker"?'),
        ("random", "openspiel:kuhn_poker(cards=9)", "Unknown parameter"),
        ("random", "openspiel:mfg_crowd_modelling", "mean-field"),
        ("random", "openspiel:nfg_game", "give its parameters (filename)"),
        ("random", "gin_rummy_v4", 'use the game "gin"'),
        ("random", "classic/gin_rummy_v4", 'use the game "gin"'),
        ("random", "openspiel:negotiation", "draws its own chance events"),
        (f"{TEMPLATE}:MOST_TAKEN", "tictactoe", "a function of one observation"),
        (f"{TEMPLATE}:expert:depth=2", "tictactoe", "takes no options"),
        ("mcts:100", "connect_four", "key=value"),
        ("builtins:len", "tictactoe", "chose an illegal action 2"),
    ],
)
def test_a_mistake_in_a_name_gets_one_line_and_status_2(agent, game, cause, coev):
    if game.startswith(("openspiel", "classic")):
        pytest.importorskip("pyspiel" if "openspiel" in game else "pygame")
    stopped = coev("eval", agent, "random", "--game", game, "--games", 10)
    assert (stopped.returncode, stopped.stdout, stopped.stderr.count("\n")) == (2, "", 1)
    assert cause in stopped.stderr


@pytest.mark.slow
def test_a_plain_install_plays_the_boards_and_names_the_extra_for_the_rest():
    script = f"""
import sys
sys.modules.update(pygame=None, pyspiel=None)
from coev import CoevError, evaluate
for agent, game in [("minimax", "tictactoe"), ("random", "connect_four"), ("mcts", "connect_four"),
                    ("random", "leduc"), ("random", "classic/rps_v2"), ("random", "{CONNECT_FOUR}")]:
    try:
        print(evaluate(agent, "random", game, 2).games)
    except CoevError as error:
        print(error)
"""
    lines = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    first, second, *refusals = lines.splitlines()
    assert first == second == "2"
    for refusal, package in zip(refusals, ["open_spiel"] * 2 + ["pygame-ce"] * 2, strict=True):
        assert refusal.endswith(f"needs the package {package}; pip install 'coev[all]' brings it")
