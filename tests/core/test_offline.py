import json

import numpy as np
import pytest

from coev import CoevConfig, CoevError, load_agent, train
from coev.arena.contest import ContestSettings
from coev.games.registry import load_game
from coev.offline.dataset import load_dataset
from coev.offline.recording import record

GIN = load_game("gin")
SMALL = {"total_steps": 0, "curve_points": 1, "selection_games": 200, "eval_games": 600, "threads": 1}


def run(folder, **fields):
    return train(CoevConfig(**SMALL | fields, out_dir=folder), progress=False)


def test_a_dataset_holds_the_views_moves_and_outcomes_of_its_agent(tmp_path, coev):
    assert coev("record", "gold", "simple", "--games", 100, "--out", tmp_path / "new/games").returncode == 0
    data = load_dataset(tmp_path / "new/games", GIN)
    assert np.array_equal(load_agent("gold").act(data.view(np.arange(len(data)))), data.columns["action"])
    assert len(data.episodes()) >= 98
    for rows in data.episodes():
        went_out = data.columns["action"][rows[-1]] >= 58 or data.columns["action"][rows[-1]] == 5
        assert set(data.columns["outcome"][rows] == 1) == set(data.columns["return"][rows] > 0) == {went_out}
        assert (np.diff(data.columns["moves"][rows]) > 0).all()

    assert "already exists" in coev("record", "gold", "gold", "--out", tmp_path / "new/games").stderr
    with pytest.raises(CoevError, match="recorded in gin, not in gin-standard"):
        load_dataset(tmp_path / "new/games", load_game("gin-standard"))


def test_with_a_teacher_the_player_makes_the_moves_and_the_teacher_the_labels():
    random, gold = load_agent("random"), load_agent("gold")
    data = record(GIN, random, random, ContestSettings(games=10), teacher=gold)
    assert np.array_equal(gold.act(data.view(np.arange(len(data)))), data.columns["action"])
    assert len(data) > 10 * 40  # Gold's own games are far shorter.


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["ppo", "trpo"])
def test_a_clone_plays_like_its_teacher_and_rl_goes_on_from_it(tmp_path, algo):
    result = run(tmp_path, imitation={"teacher": "gold", "games": 400}, algo=algo, total_steps=1024, n_envs=64)
    assert result.imitation["teachers"] == ["gold"]
    assert result.imitation["agreement"] > 0.8
    assert [point.steps for point in result.curve] == [0, 1024]
    assert all(point.win_rate > 0.4 for point in result.curve)


@pytest.mark.slow
def test_dagger_adds_the_learners_own_positions_and_improves_on_the_clone(tmp_path):
    lesson = {"teacher": "gold", "games": 20, "rounds": 2}
    clone, dagger = (run(tmp_path / method, imitation=lesson | {"method": method}) for method in ("clone", "dagger"))
    assert dagger.imitation["decisions"] > 2.5 * clone.imitation["decisions"]
    assert dagger.eval["gold"].ci95[0] > clone.eval["gold"].ci95[1]


@pytest.mark.slow
def test_awr_learns_from_outcomes_to_play_better_than_its_data(tmp_path):
    """The data is of a player who passes up a knock half the time, so a clone cannot tell which is right."""
    from coev.agents.base import Agent

    class Ditherer(Agent):
        name = "ditherer"

        def act(self, view):
            eager, idle = (load_agent(spec).act(view) for spec in ("gold", "gold:hold_for_gin=true"))
            return np.where(view.random_bits() % np.uint64(5) < 2, eager, idle)

    record(GIN, Ditherer(), load_agent("simple"), ContestSettings(games=1500)).save(tmp_path / "games")
    lesson = {"dataset": tmp_path / "games", "epochs": 3}
    clone, awr = (run(tmp_path / method, imitation=lesson | {"method": method}) for method in ("clone", "awr"))
    assert awr.eval["gold"].ci95[0] > clone.eval["gold"].ci95[1]


@pytest.mark.slow
def test_an_lstm_is_cloned_from_whole_games(tmp_path):
    """A guess agrees with half the draws and one discard in eleven: about 0.3 in all."""
    network = {"kind": "lstm", "features": "cards", "hidden": [32, 32]}
    assert run(tmp_path, network=network, imitation={"teacher": "ace", "games": 300}).imitation["agreement"] > 0.6


def test_the_command_says_when_the_benchmark_was_the_teacher(tmp_path, coev):
    lesson = [
        "--steps=0",
        "--set=imitation={teacher='gold', games=20}",
        "--set=eval_games=2",
        "--set=selection_games=2",
    ]
    assert "It learned from gold" in coev("train", *lesson, "--out", tmp_path).stdout


def printed(done):
    assert done.returncode == 0, done.stderr
    return {name: value for name, _, value in (line.partition(": ") for line in done.stdout.splitlines())}


def test_an_embedding_learns_to_ignore_what_changes_from_turn_to_turn(tmp_path, coev):
    coev("record", "gold", "gold", "--games=1000", "--out", tmp_path / "games")
    embed = ["embed", tmp_path / "games", "--set=window=12", "--set=hidden=[64, 8]", "--set=epochs=3"]
    untrained = printed(coev(*embed, "--set=learning_rate=1e-12", "--out", tmp_path / "untrained"))
    trained = printed(coev(*embed, "--out", tmp_path / "trained"))
    assert float(trained["near beats far"]) > max(0.93, float(untrained["near beats far"]) + 0.05)


def pair_lines(count):
    """Two positions are alike if both hands, or neither, hold the ace of spades."""
    planes = (np.random.default_rng(0).random((count, 2, 4, 52)) < 0.03).astype(int)
    planes[:, :, 0, 0] = np.random.default_rng(1).integers(2, size=(count, 2))
    return [json.dumps({"a": a.tolist(), "b": b.tolist(), "score": int(a[0, 0] == b[0, 0])}) for a, b in planes]


def test_an_embedding_learns_scored_pairs_however_the_file_was_saved(tmp_path, coev):
    lines = pair_lines(3000)
    (tmp_path / "clean.jsonl").write_text("\n".join(lines))
    (tmp_path / "typed.JSONL").write_bytes(("\ufeff" + "\r\n\r\n".join(lines).replace("score", "Score")).encode())
    clean, typed = (
        printed(coev("embed", tmp_path / name, "--out", tmp_path / f"{name}.out"))
        for name in ("clean.jsonl", "typed.JSONL")
    )
    assert clean["squared error"] == typed["squared error"]
    assert float(clean["squared error"]) < 0.4 * float(clean["squared error of the mean"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"score": 7}, "from 0 to 1"), ({"a": [1, 2]}, "208 finite numbers"), ({"format": "coev-pairs/9"}, "upgrade")],
)
def test_a_bad_pair_is_named_by_its_line(tmp_path, coev, change, cause):
    first, second = pair_lines(2)
    (tmp_path / "pairs.jsonl").write_text(f"{first}\n{json.dumps(json.loads(second) | change)}\n")
    done = coev("embed", tmp_path / "pairs.jsonl", "--out", tmp_path / "out")
    assert (done.returncode, "pairs.jsonl, line 2" in done.stderr, cause in done.stderr) == (2, True, True)
