"""Leagues. Most train their runs in this process, and one goes through the command."""

import json
import shutil
import signal
from pathlib import Path

import pytest
from sweep_tools import wait_for

from coev import CoevConfig, CoevError, exploit, train
from coev.populations.league import League
from coev.roster.mixtures import write_mixture

pytest.importorskip("pyspiel")
KUHN = "openspiel:kuhn_poker"
BRIEF = "curve_points = 1\nselection_games = 2\neval_games = 2\n"
PSRO = f"""rounds = 5
games = 20000
[base]
game = "{KUHN}"
total_steps = 2e4
n_envs = 128
learning_rate = 0.01
network.hidden = [32]
algo_options.magnet = 0
{BRIEF}
[learners.br]
role = "Best-Response"
"""
ALPHASTAR = f"""rounds = 3
games = 200
[base]
game = "tictactoe"
total_steps = 256
network.hidden = [4]
{BRIEF}
[learners]
main = {{ role = "main" }}
hunter = {{ role = "main-exploiter" }}
critic = {{ role = "league-exploiter" }}
"""


def run(tmp_path, text, out="league", **changes):
    trained = []

    def here(sweep, runs):
        for one in runs:
            trained.append(train(CoevConfig.parse(one.config | {"out_dir": one.folder.path}), progress=False))

    (tmp_path / "league.toml").write_text(text)
    league = League(tmp_path / "league.toml", tmp_path / out, changes)
    league.run(here)
    return league.record.rounds, {result.out_dir.name.partition("_")[0]: result for result in trained}


def test_psro_answers_the_nash_mixture_and_its_folder_is_that_mixture_wherever_it_moves(tmp_path):
    rounds, _ = run(tmp_path, PSRO)
    assert rounds[0].exploitability == pytest.approx(11 / 24) and rounds[-1].exploitability < 0.15
    assert all(rounds[n].opponents[f"br-{n}"] == pytest.approx(rounds[n - 1].agent, abs=1e-5) for n in range(1, 6))
    moved = shutil.move(tmp_path / "league", tmp_path / "moved")
    assert exploit(moved, KUHN).exploitability == pytest.approx(rounds[-1].exploitability)
    longer, trained = run(tmp_path, PSRO, "moved", rounds=6)
    assert list(trained) == ["br-6"] and longer[:6] == rounds


def test_each_role_plays_whom_it_should(tmp_path):
    rounds, trained = run(tmp_path, ALPHASTAR)
    assert rounds[1].opponents == {"main-1": {"random": 0.65, "self": 0.35}, "critic-1": {"random": 1}}
    assert rounds[3].opponents["hunter-3"] == rounds[2].agent == {"main-2": 1}
    assert rounds[3].opponents["main-3"]["hunter-2"] > 0.25 * 0.65 and len(rounds[3].opponents["critic-3"]) == 6
    assert [Path(name).name for name in trained["hunter-3"].opponents] == [trained["main-2"].out_dir.name]
    assert trained["main-3"].config["init_model"] == str(trained["main-2"].out_dir)
    assert trained["hunter-3"].config["init_model"] is None
    assert len({result.config["seed"] for result in trained.values()}) == len(trained) == 8

    table = json.loads((tmp_path / "league/tournament.json").read_text())
    hunter, main = map(table["agents"].index, ("hunter-3", "main-2"))
    assert (rounds[2].exact, rounds[2].exploitability) == (False, max(0, table["payoff"][hunter][main]))
    assert rounds[3].exploitability is None and "lower bound" in (tmp_path / "league/league.html").read_text()

    for edit, cause in ((("= 256", "= 512"), "total_steps was 256"), (("games = 200", "games = 20"), "games was 200")):
        with pytest.raises(CoevError, match=cause):
            run(tmp_path, ALPHASTAR.replace(*edit))
    assert run(tmp_path, ALPHASTAR, rounds=1) == (rounds, {})


def test_agents_that_it_starts_with_stay_in_its_mixture_and_cannot_change(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    brief = {"game": KUHN, "curve_points": 1, "selection_games": 2, "eval_games": 2, "out_dir": "mine"}
    train(CoevConfig(total_steps=64, **brief), progress=False)
    for out, start in (("a", "mine"), ("b", "./mine:sample=false"), ("c", "cfr:iterations=50")):
        rounds, _ = run(tmp_path, PSRO.replace("2e4", "64"), out, rounds=1, games=200, start=[start])
        write_mixture(tmp_path / out / "mixture.json", {start: 1})  # As if nothing had beaten it.
        assert exploit(tmp_path / out, KUHN).exploitability == pytest.approx(rounds[0].exploitability)
    train(CoevConfig(total_steps=64, seed=1, **brief), overwrite=True, progress=False)
    with pytest.raises(CoevError, match="mine was"):
        run(tmp_path, PSRO.replace("2e4", "64"), "a", rounds=1, games=200, start=["mine"])


def test_one_learner_may_have_a_network_of_the_users(tmp_path):
    own = f'"main", network = "{Path(__file__).parents[1]}/extending/mine.py:Net" }}'
    rounds, _ = run(tmp_path, ALPHASTAR.replace("network.hidden = [4]", "").replace('"main" }', own), rounds=2)
    assert rounds[2].opponents["hunter-2"] == {"main-1": 1}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (('"main" }', '"main-exploiter" }'), "needs a learner with role"),
        (('"main" }', '"boss" }'), "role"),
        (('"main" }', '"main", game = "connect_four" }'), "the same game"),
        (('"main" }', '"main", seed = 1 }'), "the league sets each run's seed"),
        (('"main" }', '"main", benchmark_agent = "nobody" }'), 'unknown agent "nobody"'),
        (("games = 200", 'start = ["random", "Random"]'), 'both called "random"'),
        (("hunter", '"../up"'), "its name must be"),
        (("rounds = 3", "rounds = 1e3"), "the limit is 200"),
        (("tictactoe", "openspiel:matrix_pd"), "needs a zero-sum game"),
    ],
)
def test_a_bad_league_is_refused_before_anything_is_written(tmp_path, edit, cause):
    with pytest.raises(CoevError, match=cause):
        run(tmp_path, ALPHASTAR.replace(*edit))
    assert not (tmp_path / "league").exists()


@pytest.mark.parametrize("file", sorted(Path(__file__).parents[2].glob("league/*.toml")), ids=lambda file: file.name)
def test_the_shipped_leagues_load(file, tmp_path):
    assert League(file, tmp_path, {}).settings.rounds > 1


@pytest.mark.slow
@pytest.mark.long
def test_the_command_stops_on_a_signal_and_resumes(tmp_path, start_coev, coev):
    (file := tmp_path / "league.toml").write_text(PSRO.replace("2e4", "1e5") + '[learners.main]\nrole = "main"\n')
    words = "league", file, "--out", tmp_path / "out", "--rounds", 1, "--jobs", 2, "--set", "checkpoint_seconds=0"
    process = start_coev(*words)
    wait_for(lambda: list(tmp_path.glob("out/runs/*/progress.json")))
    assert "another process" in coev(*words).stderr
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 128 + signal.SIGTERM
    assert "the league's agent is main-1" in coev(*words).stdout
    assert any(json.loads(path.read_text())["resumed_at"] for path in tmp_path.glob("out/runs/*/result.json"))
