"""Games of partners, and the figure that a grade leads with."""

import json

import numpy as np
import pytest
from training_tools import quick

from coev import OVER, ArrayGame, CoevError, evaluate, load_agent, make_vec_env


class Relay(ArrayGame):
    """Seats 0 and 2 race seats 1 and 3 to 10, by steps of 1 to 3. The one who crosses the line gets a little more."""

    name, num_seats, num_actions, observation_size = "relay", 4, 3, 2
    state = np.dtype([("distance", np.int64, 2)])

    def start(self, states, rows, seeds):
        states["mover"][rows] = seeds % 4

    def play(self, states, rows, actions):
        seats = states["mover"][rows]
        states["distance"][rows, seats % 2] += actions + 1
        done = states["distance"][rows, seats % 2] >= 10
        states["returns"][rows[done]] = np.where(np.arange(4) % 2 == seats[done, None] % 2, 1, -1)
        states["returns"][rows[done], seats[done]] += 0.1
        states["mover"][rows] = np.where(done, OVER, (seats + 1) % 4)

    def observe(self, states, rows, seats, observations, masks):
        observations[:] = states["distance"][rows[:, None], (seats[:, None] + np.arange(2)) % 2] / 10
        masks[:] = True


class DeclaredRelay(Relay):
    teams = ((0, 2), (1, 3))


class Lottery(ArrayGame):
    """Four rivals. The first to have played 1 wins, or else the last seat."""

    name, num_seats, num_actions, observation_size = "lottery", 4, 2, 1
    state = np.dtype([("turns", np.int64)])

    def start(self, states, rows, seeds):
        states["mover"][rows] = seeds % 4

    def play(self, states, rows, actions):
        seats = states["mover"][rows]
        states["turns"][rows] += 1
        done = (actions == 1) | (states["turns"][rows] == 4)
        states["returns"][rows[done]] = np.where(np.arange(4) == seats[done, None], 1, -1)
        states["mover"][rows] = np.where(done, OVER, (seats + 1) % 4)

    def observe(self, states, rows, seats, observations, masks):
        masks[:] = True


TEAMS = [[0, 2], [1, 3]]


def stride(observation):
    return 2


def creep(observation):
    return 0


def test_a_teams_win_is_a_win_and_its_return_is_the_mean():
    grade = evaluate(stride, creep, Relay, 40, teams=TEAMS)
    assert (grade.win_rate, grade.mean_return, grade.games) == (1, pytest.approx(1.05), 40)
    assert (grade.teams, grade.notes, grade.score) == (TEAMS, [], "win_rate")
    assert evaluate("random", "random", DeclaredRelay, 2000).win_rate == pytest.approx(0.5, abs=0.04)


def test_a_game_that_looks_like_one_of_teams_says_so_and_one_of_rivals_does_not(coev):
    printed = coev("eval", "random", "random", "--game", f"{__file__}:Relay", "--games", 400).stdout
    assert "looks like a game of teams, [[0, 2], [1, 3]]" in printed
    words = ("eval", "random", "random", "--game", f"{__file__}:Relay", "--teams", "[[0,2],[1,3]]", "--json")
    assert json.loads(coev(*words).stdout)["win_rate"] == pytest.approx(0.5, abs=0.04)
    rivals = evaluate("random", "random", Lottery, 2000)
    assert (rivals.win_rate, rivals.notes) == (pytest.approx(0.25, abs=0.03), [])


def test_among_four_rivals_a_fair_share_of_the_wins_is_a_quarter():
    grade = evaluate(lambda observation: 1, "random", Lottery, 2000)
    assert grade.win_rate == pytest.approx((1 + 1 / 2 + 1 / 4 + 1 / 8) / 4, abs=0.03)
    assert grade.verdict() == "beats"


def test_each_seat_can_have_an_agent_of_its_own(coev):
    # With a partner that creeps, a team makes 4 in a round, and its rivals 2 or 6.
    mixed = [stride, stride, creep, creep]
    assert evaluate(mixed, creep, Relay, 40, teams=TEAMS).win_rate == 1
    assert evaluate(mixed, stride, Relay, 40, teams=TEAMS).win_rate == 0
    seats = [f"--seat={seat}={__file__}:stride" for seat in (1, 3)]
    words = (f"{__file__}:stride", f"{__file__}:creep", "--game", f"{__file__}:DeclaredRelay", "--json")
    assert json.loads(coev("eval", *words, *seats).stdout)["win_rate"] == pytest.approx(0.75, abs=0.03)
    with pytest.raises(CoevError, match="has 4 seats"):
        load_agent(["random"] * 3, Relay)


@pytest.mark.parametrize("critic", [False, True])
def test_the_learner_plays_and_is_graded_as_a_whole_team(tmp_path, critic):
    network = {"hidden": [8], "privileged_critic": critic}
    result = quick(tmp_path, game=Relay, teams=TEAMS, network=network, total_steps=4000, learning_rate=0.02)
    assert result.eval["random"].win_rate > 0.75 and result.eval["random"].teams == TEAMS
    assert result.eval["random"].mean_return == evaluate(tmp_path, "random", Relay, 40, teams=TEAMS).mean_return


def test_a_vector_env_gives_every_turn_of_a_team():
    envs = make_vec_env(Relay, 2, creep, teams=TEAMS)
    seats = [envs.reset()[1]["seat"]] + [envs.step(np.full(2, 2))[4]["seat"] for _ in range(3)]
    assert [set(turns) for turns in np.transpose(seats)] == [{0, 2}, {1, 3}]
    assert envs.step(np.full(2, 2))[1] == pytest.approx([1.05, 1.05])


@pytest.mark.parametrize("teams", [[[0, 2], [1]], [[0, 2], [1, 2, 3]], [[0, 1, 2, 3], []], [0, 1, 2, 3], "02,13"])
def test_teams_must_hold_each_seat_once(teams):
    with pytest.raises(CoevError, match="each seat of relay, 0 to 3, once"):
        evaluate("random", "random", Relay, teams=teams)


@pytest.mark.parametrize(
    ("game", "teams", "opening"),
    [
        ("tictactoe", None, "random wins"),
        ("openspiel:tic_tac_toe", None, "random wins"),
        ("openspiel:kuhn_poker", None, "random has a mean return of"),
        ("openspiel:tiny_hanabi", None, "random has a mean return of +"),
        ("openspiel:tiny_hanabi", [[0, 1]], "random has a mean return of +"),
    ],
)
def test_a_grade_leads_with_the_figure_that_the_game_is_about(game, teams, opening):
    pytest.importorskip("pyspiel")
    grade = evaluate("random", "random", game, 200, teams=teams)
    assert str(grade).startswith(opening)
    assert ("wins" in str(grade), bool(grade.notes)) == ("hanabi" not in game, "hanabi" in game and not teams)
