"""`cmd:PROGRAM` and `coev serve`, with real processes."""

import io
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from training_tools import quick

from coev import CoevError, evaluate, load_agent, load_game
from coev.agents.program import program_name
from coev.gin_rummy.engine.rules import USUAL_TARGET

BOT = Path(__file__).with_name("scripted_bot.py")
OPENING = np.zeros((4, 52), int)
OPENING[0, :10] = OPENING[1, 10] = 1
TURN = f"turn 1 legal 2 3 observation {' '.join(map(str, OPENING.flat))}"


def bot(fault, log, *more, timeout=20):
    return f"cmd:timeout={timeout} {shlex.join(map(str, [sys.executable, '-S', BOT, fault, log, *more]))}"


def served(agent, game):
    return f"cmd:timeout=300 {shlex.join([sys.executable, '-m', 'coev', 'serve', agent, '--game', game])}"


def assert_all_gone(log):
    def is_running(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False

    pids = [pid for line in log.read_text().splitlines() if line.startswith("started") for pid in line.split()[1:3]]
    deadline = time.monotonic() + 10
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert pids and not any(map(is_running, pids))


@pytest.fixture
def log(tmp_path):
    return tmp_path / "a log"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("dies", "(?s)exited with status 7.*my last words"),
        ("hangs", r'(?s)did not answer "move \d+ ACTION" within 2 s.*my last words'),
        ("chatters", "(?s)did not answer.*info thinking"),
        ("floods", "a line of more than 65,536 bytes"),
        ("nonsense", "(?s)sent 'banana' where.*my last words"),
        ("illegal", r"(?s)illegal action 1; the legal ones were \[.*my last words"),
        ("huge", "sent 'move"),
        ("wrong game", "sent 'move 99999"),
        ("newer", "sent 'ready 2' where \"ready 1\" was due"),
        ("refuses", "(?s)reported an error.*not my game"),
    ],
)
def test_a_failing_program_is_named_and_quoted_and_leaves_no_process(log, fault, cause):
    with pytest.raises(CoevError, match=cause) as error:
        evaluate(spec := bot(fault, log, timeout=2), "gold", games=8)
    assert str(error.value).startswith(spec)
    assert "\x1b" not in str(error.value) and len(str(error.value)) < 2000
    assert_all_gone(log)


@pytest.mark.parametrize("fault", ["lingers", "windows"])
def test_a_program_plays_as_the_same_function_does_and_ends_with_its_agent(log, fault):
    grade = evaluate(bot(fault, log), "minimax", "tictactoe", games=20, openings=2, threads=2)
    same = evaluate(lambda seen: seen["action_mask"].argmax(), "minimax", "tictactoe", games=20, openings=2)
    assert (grade.mean_length, grade.loss_rate) == (same.mean_length, same.loss_rate)
    assert_all_gone(log)


@pytest.mark.slow
def test_a_hung_program_ends_when_coev_is_killed(log, start_coev):
    process = start_coev("eval", bot("hangs", log, timeout=600), "random", "--game", "tictactoe")
    while not log.exists() or log.read_text().count("turn") < 3:
        assert process.poll() is None
        time.sleep(0.05)
    process.kill()
    assert_all_gone(log)


def test_no_shell_reads_the_command(log, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    load_agent(bot("none", log) + " $HOME * ; touch made > also a:b=c")
    assert log.read_text().splitlines()[0].endswith("$HOME * ; touch made > also a:b=c")
    assert list(tmp_path.iterdir()) == [log]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("cmd:", "name a program"),
        ("cmd:./nowhere", "cmd:./nowhere cannot be started .No such file"),
        ("cmd:'open", "no closing quotation"),
        ("cmd:timeuot=1 true", "its one option is timeout=SECONDS"),
        ("cmd:timeout=1 timeout=2 true", "its one option is"),
        ("cmd:timeout=soon true", "timeout: input should be a valid number"),
        ("CMD:true", "exited with status 0. It printed nothing"),
    ],
)
def test_a_command_that_cannot_play_is_refused_when_it_is_loaded(spec, cause):
    with pytest.raises(CoevError, match=cause):
        load_agent(spec)


def test_a_program_is_sent_its_own_view_the_score_and_no_key(log):
    game = load_game("gin-standard:match_to=50,knock_limit=7")
    agent, batch, rows = load_agent(bot("none", log), game), game.batch(2), np.arange(2)
    for keys in (rows + 12345, rows + 23456):
        batch.reset(rows, rows.astype(np.uint64), keys.astype(np.uint64))
        batch.scores[:] = 40, 15
        agent.act(view := batch.view(rows))
    lines = [line.split() for line in log.read_text().splitlines()[1:]]
    assert lines[0][:4] == ["coev", "1", "gin-standard", "knock_limit=7"]
    assert [" ".join(line[:2]) for line in lines[5:]] == ["end 1", "new 3", "turn 3", "end 2", "new 4", "turn 4"]
    own, rival = np.roll(["40", "15"], view.seats[1])
    assert lines[-2][2:5] + lines[-2][6:] == ["seat", str(view.seats[1]), "seed", "scores", own, rival, "target", "50"]
    assert lines[-2][5] != "23457"
    assert lines[-1][2:] == ["legal", "2", "3", "observation", *(str(int(one)) for one in view.observation()[1])]
    with pytest.raises(CoevError, match="started under other rules"):
        evaluate(agent, "gold", "gin-standard")


@pytest.mark.slow
def test_a_program_is_an_opponent_in_a_curriculum_and_a_tournament(log, tmp_path, coev):
    spec = bot("none", log)
    result = quick(tmp_path / "run", curriculum={"stages": [{"opponents": {spec: 1}}]})
    assert result.opponents[spec]["games"] > 100
    done = coev("tournament", spec, "minimax", "--game", "tictactoe", "--games", 4, "--out", tmp_path / "cup")
    assert done.returncode == 0, done.stderr
    assert program_name(f"cmd:timeout=5 /usr/bin/java {tmp_path}/Bot.java --key secret") == "java Bot.java"
    assert program_name("cmd:env TOKEN=a/secret ./bot") == "env bot"


def test_a_tournament_plays_again_once_the_program_has_changed(log, tmp_path, coev, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    words = "tournament", "cmd:bot", "random", "--game", "tictactoe", "--games", 2, "--out", tmp_path / "cup"
    for edition, played in ((1, "1"), (1, "0"), (2, "1")):
        (tmp_path / "bot").write_text(f"#!/bin/sh\nexec {bot('none', log).partition(' ')[2]} {edition}\n")
        (tmp_path / "bot").chmod(0o755)
        assert f"New pairs played: {played}." in coev(*words).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "game", "options"),
    [("ace", "gin-standard", {"match_to": USUAL_TARGET}), ("ace", "gin", {})],
)
def test_a_served_agent_plays_as_it_does_at_home(agent, game, options):
    away, home = (evaluate(spec, "gold", game, games=10, **options) for spec in (served(agent, game), agent))
    assert (away.mean_return, away.mean_length) == (home.mean_return, home.mean_length)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_example_bot_in_c_plays_both_rule_sets_about_as_well_as_gold(tmp_path):
    source = Path(__file__).parents[2] / "agents/bots/greedy.c"
    subprocess.run(["cc", "-O2", "-Wall", "-Werror", "-o", tmp_path / "greedy", source], check=True)
    for game in ("gin", "gin-standard"):
        assert 0.42 < evaluate(f"cmd:{tmp_path}/greedy", "gold", game, games=300).win_rate < 0.58
    with pytest.raises(CoevError, match="I play only Gin Rummy"):
        load_agent(f"cmd:{tmp_path}/greedy", "tictactoe")


@pytest.fixture
def serve(coev, monkeypatch):
    def run(text, agent="gold", game="gin-standard"):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return coev("serve", agent, "--game", game)

    return run


def test_serve_reads_lines_as_people_type_them(serve):
    done = serve(f"\ufeffCOEV 1 Gin-Standard\r\n\r\nnew 1 seat 0 seed 0 scores 85 40 target 100\r\n{TURN}\r\nend 1")
    assert (done.returncode, done.stdout) == (0, "ready 1 gold\nmove 1 2\n")
    assert serve("coev 1 gin gin_reward=1", game="gin").stdout == "ready 1 gold\n"


def test_serve_never_answers_with_a_move_that_was_not_listed(serve):
    done = serve(
        f"coev 1 tictactoe\nnew 1 seat 0 seed 1\nturn 1 legal 8 observation {'0 ' * 18}", "minimax", "tictactoe"
    )
    assert "legal actions do not fit the observation" in done.stdout


@pytest.mark.parametrize("game", ["tictactoe", "leduc", "openspiel:kuhn_poker"])
def test_serve_plays_any_game(serve, game):
    rules, row = load_game(game), np.zeros(1, np.int64)
    (batch := rules.batch(1)).reset(row, row.astype(np.uint64), row.astype(np.uint64))
    view = batch.view(row)
    turn = f"turn 7 legal {view.mask()[0].argmax()} observation {' '.join(map(str, view.observation()[0]))}"
    done = serve(f"coev 1 {rules.identity}\nnew 7 seat {view.seats[0]} seed 1\n{turn}", "random", game)
    assert done.stdout == f"ready 1 random\nmove 7 {view.mask()[0].argmax()}\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("uci", 'the first line must be "coev 1 gin-standard"'),
        ("coev 2 gin-standard", "speaks version 1"),
        ("coev 1 gin", "not gin; set --game"),
        ("coev 1 gin-standard knock_limit=7", "knock_limit=10"),
        (f"coev 1 gin-standard\n{TURN}", "game 1 is not in play"),
        ("coev 1 gin-standard\nnew 1 seat 2 seed 0", "seats of gin-standard are 0 to 1"),
        ("coev 1 gin-standard\nnew 1 seat 0 seed 0 scores 100 0 target 100", "scores are from 0 to 99"),
        ("coev 1 gin-standard\nnew 1 seat 0 seed 0\nturn 1 legal 2 observation 0 1", "208 finite numbers; found 2"),
        (f"coev 1 gin-standard\nnew 1 seat 0 seed 0\n{TURN.replace('legal 2', 'legal 110')}", "from 0 to 109"),
        ("coev 1 gin-standard\nnwe 1", 'did you mean "new"'),
    ],
)
def test_serve_answers_a_bad_line_with_its_cause(serve, text, cause):
    done = serve(text)
    assert done.returncode == 2
    assert done.stdout.splitlines()[-1].startswith("error ") and cause in done.stdout


def test_an_agent_that_sees_everything_is_not_served(serve):
    assert "needs the hidden cards" in serve("coev 1 gin-standard", "oracle").stdout
