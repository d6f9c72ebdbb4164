"""Mixtures, Nash weights, cycles and tournaments."""

import json

import numpy as np
import pytest
from training_tools import quick

from coev import Agent, CoevError, evaluate, load_agent, load_game, make_player, tournament
from coev.arena.nash import cycles, nash_weights

pytest.importorskip("pyspiel")
RPS = "openspiel:matrix_rps"
HANDS = "".join(f"def {name}(observation):\n    return {n}\n" for n, name in enumerate(["rock", "paper", "scissors"]))


@pytest.fixture
def hands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hands.py").write_text(f"{HANDS}def stone(observation):\n    return 0\n")
    return [f"hands.py:{name}" for name in ("rock", "paper", "scissors", "stone")]


class Noting(Agent):
    def __init__(self, name):
        self.name, self.seen = name, set()

    def act(self, view):
        self.seen |= set(view.keys.tolist())
        return view.mask().argmax(axis=1)


def test_a_mixture_draws_one_agent_for_a_whole_game_by_its_weight():
    a, b, c = map(Noting, "abc")
    evaluate({a: 2, load_agent({b: 1, c: 3}, "tictactoe"): 2}, "random", "tictactoe", 4000)
    assert len(a.seen | b.seen | c.seen) == len(a.seen) + len(b.seen) + len(c.seen) == 4000
    assert [len(one.seen) / 4000 for one in (a, b, c)] == pytest.approx([1 / 2, 1 / 8, 3 / 8], abs=0.025)


def test_a_weight_may_have_an_exponent_and_a_fallback_stays_one():
    class Guessing(Noting):
        def label(self, view):
            return self.act(view), np.zeros(len(view), bool)

    assert load_agent("mix:3E+2*ace+1e+2*random").weights.tolist() == [0.75, 0.25]
    game = load_game("tictactoe")
    batch, rows = game.batch(20), np.arange(20)
    batch.reset(rows, rows.astype(np.uint64), rows.astype(np.uint64))
    mixture, view = load_agent({Noting("a"): 1, Guessing("b"): 1}, game), batch.view(rows)
    assert mixture.label(view)[1].tolist() == (mixture.choose(view) == 0).tolist()


def test_rivals_draw_apart_and_a_player_draws_for_each_game(hands):
    mixture = f"mix:3*{hands[0]} + {hands[1]}"
    assert evaluate(mixture, mixture, RPS, 4000).draw_rate == pytest.approx(9 / 16 + 1 / 16, abs=0.025)
    player, moves = make_player(mixture, RPS), []
    for _ in range(400):
        player.reset()
        moves.append(player.act({"observation": np.zeros(5), "action_mask": [1, 1, 1]}))
    assert np.mean(moves) == pytest.approx(1 / 4, abs=0.07)


@pytest.mark.parametrize(
    "spec", ["mix:", "mix:random+", "mix:x*random", "mix:-1*random", "mix:0*random", {"random": "1"}]
)
def test_a_malformed_mixture_is_refused(spec):
    with pytest.raises(CoevError, match="mixture"):
        load_agent(spec, "tictactoe")


@pytest.mark.parametrize(
    "name", ["hands.py:rock", "./hands.py:rock", "./r:network=hands.py:rock", "./mixture.json", "./."]
)
def test_a_mixtures_file_runs_no_code_and_cannot_hold_itself(hands, tmp_path, name):
    (tmp_path / "mixture.json").write_text(json.dumps({"format": "coev-mixture/1", "agents": {name: 1}}))
    with pytest.raises(CoevError, match=r"runs no code|a mixture too"):
        load_agent(tmp_path, RPS)


def test_nash_weights_of_known_games():
    """The last two are Balduzzi et al.'s example of a cycle with a transitive part, on each side of 1/2."""
    cycle, order = np.array([[0, 1, -1], [-1, 0, 1], [1, -1, 0.0]]), np.array([[0, 1, 2], [-1, 0, 1], [-2, -1, 0]])
    assert nash_weights(np.zeros((4, 4))) == pytest.approx([1 / 4] * 4)
    assert nash_weights(cycle[np.ix_([0, 1, 2, 2], [0, 1, 2, 2])]) == pytest.approx(
        [1 / 3, 1 / 3, 1 / 6, 1 / 6], abs=1e-6
    )
    assert nash_weights(cycle + 0.25 * order) == pytest.approx([1.25 / 3, 0.5 / 3, 1.25 / 3], abs=1e-6)
    assert nash_weights(cycle + 0.6 * order) == pytest.approx([1, 0, 0])


@pytest.mark.parametrize("size", [2, 7, 30, 100])
def test_no_agent_beats_the_nash_mixture(size):
    random = np.random.default_rng(size)
    for scale in (1, 1e-4, 1e4):
        noise = random.normal(size=(size, size)) + random.normal(size=size) * (scale != 1)
        weights = nash_weights(payoffs := scale * (noise - noise.T))
        assert weights.sum() == pytest.approx(1) and (payoffs @ weights).max() < 1e-5 * scale


def test_a_long_ladder_of_near_equals_has_a_nash_mixture():
    noise, skill = np.random.default_rng(14).normal(size=(100, 100)), -3 * np.exp(-np.arange(100) / 2)
    payoffs = (noise - noise.T) * 0.003 + skill[:, None] - skill
    assert (payoffs @ nash_weights(payoffs)).max() < 1e-6


def test_cycles_of_any_length_are_found_once():
    beats = np.zeros((6, 6), bool)
    beats[[0, 1, 2, 3, 3, 4, 0], [1, 2, 3, 0, 4, 2, 5]] = True
    assert cycles(beats) == [[2, 3, 4], [0, 1, 2, 3]]
    assert cycles(np.triu(np.ones((4, 4), bool), 1)) == []


def test_rock_paper_scissors_and_only_new_pairs_are_played(coev, hands, tmp_path):
    def play(*agents):
        done = coev("tournament", *agents, "--game", RPS, "--out", "t", "--games", "2e1", "--json")
        return json.loads(done.stdout), int(done.stderr.split("New pairs played: ")[1].partition(".")[0])

    table, played = play(*hands[:3])
    assert (table["mean_return"], played) == ([[0, -1, 1], [1, 0, -1], [-1, 1, 0]], 3)
    assert table["cycles"] == [["rock", "scissors", "paper"]] and table["elo"] == pytest.approx([0] * 3, abs=1e-6)
    table, played = play(*reversed(hands))
    assert (table["agents"], played) == (["stone", "scissors", "paper", "rock"], 3)
    assert table["nash"] == pytest.approx([1 / 6, 1 / 3, 1 / 3, 1 / 6], abs=1e-6)
    assert table == json.loads((tmp_path / "t/tournament.json").read_text())
    (tmp_path / "hands.py").write_text(f"{HANDS}def stone(observation):\n    return 1 + 0\n")
    table, played = play(*hands)
    assert (table["mean_return"][3], played) == ([1, 0, -1, 0], 3)


def test_two_versions_of_a_bot_meet_and_an_edited_game_is_played_again(coev, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in (0, 1):
        (tmp_path / f"v{number}.py").write_text(f"def act(observation):\n    return {number}\n")
    for rounds in (1, 3):
        source = f"import pettingzoo as p\ndef make(): return p.make('aec', 'classic/rps-v2', max_cycles={rounds})\n"
        (tmp_path / "rps.py").write_text(source)
        words = "v0.py:act", "v1.py:act", "--game", "rps.py:make", "--games", 2, "--out", "t", "--json"
        table = json.loads(coev("tournament", *words).stdout)
        assert (table["agents"], table["payoff"][1][0]) == (["v0.py:act", "v1.py:act"], rounds)


def test_both_sides_returns_are_given_where_they_do_not_cancel(tmp_path):
    def cooperates(observation):
        return 0

    def defects(observation):
        return 1

    table = tournament([defects, cooperates], "openspiel:matrix_pd", tmp_path, 4, progress=False)
    assert (table.mean_return, table.payoff) == ([[1, 10], [0, 5]], [[0, 5], [-5, 0]])
    assert "not zero-sum" in table.notes[0]


def test_gin_is_ranked_by_wins_and_a_cell_is_the_grade(tmp_path):
    table, grade = (
        tournament(["gold", "random"], "gin", tmp_path, 40, progress=False),
        evaluate("gold", "random", games=40),
    )
    assert (table.payoff[0][1], table.mean_return[0][1]) == (grade.win_margin, grade.mean_return)
    assert table.nash == [1, 0] and table.elo[1] < -400 and table.mean_return[0][0] > 0


def test_a_run_alone_stands_for_its_snapshots_and_names_stay_text(tmp_path):
    run = quick(tmp_path / "<b>run", keep_snapshots=True, curve_points=4).out_dir
    table = tournament([f"{run}:sample=true"], "tictactoe", tmp_path / "t", 20, progress=False)
    assert table.agents == [f"{run}/snapshots/{steps}.safetensors:sample=true" for steps in (256, 512, 768, 1024)]
    assert (
        len(tournament([run / "snapshots", "random"], "tictactoe", tmp_path / "t", 2).agents) == len(table.agents) + 1
    )
    page = (tmp_path / "t/tournament.html").read_text()
    assert "&lt;b&gt;run" in page and "<b>run" not in page


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["random", "--game", RPS], "takes 2 to 200 agents"),
        (["random", "RANDOM", "--game", RPS], 'both called "random"'),
        (["random", "cfr", "--game", "openspiel:kuhn_poker(players=3)"], "needs two sides"),
    ],
)
def test_a_tournament_that_cannot_work_writes_nothing(coev, tmp_path, words, cause):
    done = coev("tournament", *words, "--out", tmp_path / "t")
    assert done.returncode == 2 and cause in done.stderr and not (tmp_path / "t").exists()
