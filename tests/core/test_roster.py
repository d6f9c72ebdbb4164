"""The shipped agents, their cards, and the benchmark that places anybody's agent among them."""

import json
from pathlib import Path

import pytest
import torch

from coev import CoevConfig, evaluate, load_agent, train
from coev.agents.checkpoint import FORMAT
from coev.arena.ratings import ratings
from coev.games.base import Pretrained
from coev.games.registry import load_game
from coev.gin_rummy import game as gin
from coev.gin_rummy.benchmark import protocol as benchmark
from coev.gin_rummy.benchmark.cards import read_cards, weights_digest
from coev.roster import loading
from coev.support.files import read_toml
from coev.support.tensors import read_tensors
from coev.sweep.grid import read_grid
from coev.tools.make_cards import training_summary
from coev.training.config import essentials
from coev.training.setup import load_setup

ROOT = Path(__file__).parents[2]
SHIPPED = [(game, name) for game in benchmark.GAMES for name in loading.shipped_agents(load_game(game))]
TINY = {"total_steps": 64, "eval_games": 2, "selection_games": 2}


def training_of(game, name):
    return read_tensors(loading.shipped_agents(load_game(game))[name], FORMAT)[1]["training"]


@pytest.mark.parametrize(("game", "name"), SHIPPED)
def test_only_the_hunter_met_an_expert_and_its_name_says_so(game, name):
    training = training_of(game, name)
    assert training["imitation"] is None or training["imitation"]["teachers"] == ["tactician"]
    if name == "hunter":
        assert set(training["opponents"]) == {"gold"}
        assert evaluate(name, "random", game, 2).agent == "hunter (trained against gold)"
    else:
        assert {"self"} <= set(training["opponents"]) <= {"random", "pool", "self", "champion", "tactician"}
        assert training["config"]["init_model"] is None


@pytest.mark.parametrize(("game", "name"), SHIPPED)
def test_a_card_describes_the_weights_that_ship_and_the_recipe_that_made_them(game, name):
    card, training = read_cards().games[game][name], training_of(game, name)
    assert card.training.weights == weights_digest(name, load_game(game))
    assert card.training.kilobytes < 2000
    assert card.training.opponents == {who: record["games"] for who, record in training["opponents"].items()}
    recipe, inherited = ROOT / card.training.recipe, {}
    if read_toml(recipe).get("init_model") == "runs/exploiters/gold_s0":  # Its network is that of a run of this grid.
        cells = read_grid(ROOT / "sweep" / "exploiters.toml").cells
        inherited["network"] = next(cell.config.network for cell in cells if cell.name == "gold")
    assert essentials(CoevConfig.from_recipe(recipe, **inherited)) == essentials(CoevConfig(**training["config"]))


def test_hunters_card_says_that_it_started_from_an_earlier_ace(monkeypatch):
    monkeypatch.chdir(ROOT)
    made, stored = training_summary("hunter", "gin-standard"), read_cards().games["gin-standard"]["hunter"].training
    assert made.starts_from == stored.starts_from == "an earlier ace"


def test_planes_reads_the_published_input_and_nothing_else():
    planes = load_agent("planes")
    assert (planes.network.shape.features, planes.network.shape.choices) == (4 * 52, 110)
    assert evaluate(planes, "gold", games=4000).ci95[0] > 0.5


def test_the_protocol_is_frozen():
    """These counts were recorded when protocol 1 was made. A change of deals, rules or opponents moves them."""
    grades = benchmark.run_benchmark("simple", share=0.02).grades
    pinned = [(2000, 51159), (2000, 51568), (240, 62586), (240, 64717)]  # Games, and moves in all.
    assert (benchmark.PROTOCOL, read_cards().protocol) == (1, 1)
    assert [(grade.games, round(grade.games * grade.mean_length)) for grade in grades.values()] == pinned
    assert all(set(card.grades) <= set(grades) for cards in read_cards().games.values() for card in cards.values())


def test_coev_agents_lists_every_shipped_agent(coev):
    listed = coev("agents", "--game", "GIN").stdout
    assert all(f"\n{load_agent(name).name}: " in listed for game, name in SHIPPED if game == "gin")
    assert "core-minutes" in listed and "gin-standard" not in listed
    assert set(json.loads(coev("agents", "--json").stdout)["games"]) == set(benchmark.GAMES)


def test_the_benchmark_places_a_function(coev, tmp_path):
    (tmp_path / "mine.py").write_text("def first(seen):\n    print('mine')\n    return seen['action_mask'].argmax()\n")
    words = ("benchmark", f"{tmp_path}/mine.py:first", "--game", "gin", "--share", "0.001")
    lines = coev(*words).stdout.splitlines()
    table = lines[1 : lines.index("")]
    mine = next(place for place, line in enumerate(table, start=1) if line.startswith(">"))
    assert " first " in table[mine - 1] and table[-1].startswith(f"Place {mine} of {len(table) - 1}.")
    assert mine > next(place for place, line in enumerate(table, start=1) if " gold  " in line)
    assert "trial on 0.1%" in lines[-1]
    assert json.loads(coev(*words, "--json").stdout)["grades"]["gin: hands against gold"]["games"] == 100


def test_a_checkpoint_plays_the_events_of_its_own_rules(coev):
    path = loading.shipped_agents(load_game("gin-standard"))["champion"]
    printed = coev("benchmark", path, "--share", "0.001").stdout
    assert "gin-standard: matches to 100 against simple" in printed
    assert "Not played: gin (" in printed


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("benchmark oracle", "cannot enter"),
        ("benchmark acee", 'did you mean "ace"'),
        ("benchmark gold --share 2", "at most 1"),
        ("benchmark gold --game leduc", "leduc"),
        ("agents --game leduc", "leduc"),
    ],
)
def test_a_mistake_is_named(coev, words, cause):
    done = coev(*words.split())
    assert done.returncode == 2 and cause in done.stderr


def test_ratings_follow_elos_scale():
    def grade(agent, opponent, rate):
        changes = {"agent": agent, "opponent": opponent, "games": 100_000, "win_rate": rate, "draw_rate": 0}
        return read_cards().games["gin"]["gold"].grades["gin: hands against gold"].model_copy(update=changes)

    rated = ratings([grade("a", "b", 10 / 11), grade("c", "b", 1 / 11), grade("a", "d", 1)], anchor="b")
    assert list(rated) == ["a", "b", "c", "d"]
    assert [rated[name].value for name in "abc"] == pytest.approx([400, 0, -400], abs=0.1)
    assert rated["a"].high - rated["a"].value == pytest.approx(1.96 * 173.7 / (100_000 * 10 / 121) ** 0.5, rel=0.01)


@pytest.mark.parametrize("game", benchmark.GAMES)
def test_a_run_begun_with_an_earlier_ace_still_opens(game, tmp_path, monkeypatch):
    fields = {"game": game, "init_model": "ace", "benchmark_agent": "ace", "out_dir": tmp_path, **TINY}
    with monkeypatch.context() as earlier_release:
        old = gin.SHIPPED / game / "earlier" / "ace.1.safetensors"
        earlier_release.setitem(gin.RULE_SETS[game].experts, "ace", Pretrained(old))
        result = train(CoevConfig(**fields), progress=False)
    assert train(CoevConfig(**fields), progress=False) == result


def test_a_warm_start_written_for_an_earlier_aces_network_gets_that_ace():
    config = CoevConfig(game="gin-standard", init_model="ace", network={"kind": "scorer"})
    old = read_tensors(gin.SHIPPED / "gin-standard" / "earlier" / "ace.1.safetensors", FORMAT)[0]
    assert torch.equal(load_setup(config).warm_start.network.head, old["head"])
