"""Games in a user's own files: in packages, after edits, and written for OpenSpiel."""

import os
import py_compile
import sys
from pathlib import Path

import pytest

from coev import CoevError, evaluate
from coev.games.registry import load_game

GAME = """
from shaped_games import OneSeat
{imports}

class Gift(OneSeat):
    def score(self, mover, action):
        self.points[mover] = PRIZE * FACTOR

def env():
    return Gift()

def agent(observation):
    return 3 * FACTOR
"""


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def write_package(folder, prize=1):
    inner = folder / "gifts" / "inner"
    inner.mkdir(parents=True)
    (inner.parent / "__init__.py").write_text("FACTOR = 1")
    (inner.parent / "rules.py").write_text(f"PRIZE = {prize}")
    (inner / "__init__.py").touch()
    (inner / "game.py").write_text(GAME.format(imports="from gifts import FACTOR\nfrom ..rules import PRIZE"))
    return f"{inner / 'game.py'}:env"


def write_script(folder, prize=1):
    folder.mkdir(exist_ok=True)
    (folder / "prizes.py").write_text(f"PRIZE = {prize}")
    (folder / "gift.py").write_text(GAME.format(imports="from prizes import PRIZE\nFACTOR = 1"))
    return f"{folder / 'gift.py'}:env"


def edit_unseen_by_python(file, old, new):
    """It leaves a .pyc that Python would take, since the file keeps its size and its time."""
    py_compile.compile(str(file))
    before = file.stat()
    file.write_text(file.read_text().replace(old, new))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def prize(game):
    return evaluate("random", "random", game, 1).mean_return


def test_a_game_and_an_agent_in_a_package_train_and_the_run_follows_its_helpers(tmp_path, quick_train):
    game = write_package(tmp_path)
    fields = {"game": game, "benchmark_agent": game.replace(":env", ":agent"), "workers": 1}
    assert quick_train(**fields).eval["agent"].mean_return == 1
    edit_unseen_by_python(tmp_path / "gifts" / "rules.py", "1", "5")
    with pytest.raises(CoevError, match="its game has changed, in PRIZE"):
        quick_train(**fields)
    assert prize(game) == 5


@pytest.mark.parametrize("by_module", [False, True])
def test_an_edited_file_is_never_served_stale(by_module, tmp_path, monkeypatch):
    game = write_script(tmp_path)
    if by_module:
        monkeypatch.chdir(tmp_path)
        game = "gift:env"
    before = load_game(game)
    edit_unseen_by_python(tmp_path / "prizes.py", "1", "5")
    assert prize(game) == 5
    edit_unseen_by_python(tmp_path / "gift.py", "FACTOR = 1", "FACTOR = 2")
    assert (prize(game), prize(before)) == (10, 1)


@pytest.mark.parametrize("write", [write_package, write_script])
def test_two_copies_with_the_same_names_each_keep_their_own_helpers(write, tmp_path):
    first, second = write(tmp_path / "first", 2), write(tmp_path / "second", 3)
    assert [prize(game) for game in (first, second, first)] == [2, 3, 2]


def test_a_users_own_openspiel_game_trains_in_workers(quick_train):
    pytest.importorskip("pyspiel")
    game = f"{Path(__file__).with_name('sticks.py')}:game"

    def perfect(observation):
        return max(observation["observation"].argmax() % 3, 1) - 1

    assert quick_train(game=game, workers=1).game == "openspiel:python_sticks"
    assert evaluate(perfect, perfect, game, 2).mean_length == 5  # One stick, and then two pairs of three.


def test_openspiels_actions_have_its_names():
    pytest.importorskip("pyspiel")
    assert [load_game("openspiel:python_kuhn_poker").action_name(action) for action in (0, 1)] == ["Pass", "Bet"]
