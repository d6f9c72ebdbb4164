"""`coev coevolve`, with a tiny model in the process or a scripted one behind a server."""

import json
import os
import re
import shutil
import signal

import numpy as np
import pytest
from llm_tools import first_choice, openings, said, spec, wait_for
from loopback_slurm import PROGRAMS, jobs, loopback_cluster, say

from coev import CoevConfig, CoevError, Lesson, coevolve, evaluate, exploit, load_agent, load_game, train
from coev.coevolution.improvers.mistakes import costliest_mistakes

pytestmark = pytest.mark.slow
KUHN = "openspiel:kuhn_poker"
SMALL = {
    "rounds": 1,
    "games": 20,
    "cross_play_games": 4,
    "stand_in_games": 10,
    "threads": 1,
    "network": {"total_steps": 2048, "eval_games": 20, "selection_games": 2},
}
RECIPE = """\
Rounds = 2
games = 2e1
cross_play_games = 4
stand_in_games = 10
threads = 1
[network]
total_steps = 2048
eval_games = 20
selection_games = 2
[Improver]
updates = 3
"""


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE, "utf-8-sig", newline="\r\n")
    return tmp_path / "recipe.toml"


@pytest.fixture(scope="module")
def good_network(tmp_path_factory):
    out = tmp_path_factory.mktemp("network")
    return train(
        CoevConfig(game="tictactoe", total_steps=150_000, eval_games=2, curve_points=1, out_dir=out), progress=False
    )


def test_a_run_leaves_two_agents_their_grades_and_a_page_and_can_be_extended(tiny, recipe, coev, chromium, tmp_path):
    out = tmp_path / "<b>run"
    done = coev("coevolve", recipe, "--model", tiny, "--rounds", 1, "--out", out)
    assert done.returncode == 0 and "Round 1 of 1: the model trains" in done.stderr
    first = json.loads((out / "result.json").read_text())
    assert coev("coevolve", recipe, "--model", tiny, "--out", out).returncode == 0
    result = json.loads((out / "result.json").read_text())
    assert [one["round"] for one in result["rounds"]] == [0, 1, 2] and result["rounds"][:2] == first["rounds"]
    for side in ("llm", "network"):
        again = evaluate(out / side, "minimax", "tictactoe", games=20)
        assert (
            again.model_dump(mode="json", include={"opponent", "mean_length", "intervals"}).items()
            <= result["rounds"][2][side].items()
        )
    trained = json.loads((out / "network" / "result.json").read_text())["opponents"]
    assert trained["stand-in"]["games"] > 0 and "minimax" not in trained
    assert [[(one["agent"], one["opponent"]) for one in row] for row in result["cross_play"]] == [
        [(f"llm-{i}", f"network-{j}") for j in range(3)] for i in range(3)
    ]

    page = chromium.new_page(viewport={"width": 380, "height": 700})
    page.goto((out / "coevolution.html").as_uri())
    assert page.locator("h1").text_content() == "<b>run" and page.locator(".plot").count() == 2
    assert page.locator(".matrix td").count() == 9 and page.locator("#samples pre").count() == 6
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    refused = coev("coevolve", recipe, "--model", tiny, "--set", "improver.updates=4", "--out", out)
    assert refused.returncode == 2 and "improver.updates was 3, now 4" in refused.stderr


def test_dagger_brings_the_model_to_the_networks_moves(tiny, tmp_path):
    improver = {"kind": "DAgger", "updates": 60, "learning_rate": 0.01}
    network = SMALL["network"] | {"total_steps": 20_000}
    result = coevolve(out=tmp_path, model=str(tiny), game=KUHN, improver=improver, **SMALL | {"network": network})
    lesson, names = result.rounds[1].lesson, (f"{tmp_path}/llm:temperature=1", f"{tmp_path}/rounds/0/llm:temperature=1")
    assert lesson["last_loss"] < lesson["first_loss"] and result.rounds[0].llm.opponent == "cfr"
    game = load_game(KUHN)
    view = game.tree.view(game, game.tree.states.nodes)
    wanted = load_agent(tmp_path / "network", game).probabilities(view)
    after, before = (np.abs(load_agent(name, game).policy(view) - wanted).mean() for name in names)
    assert after < before / 2


@pytest.mark.parametrize("self_play", [0, 1])
def test_a_policy_gradient_finds_the_dominant_move_from_outcomes_alone(tiny, tmp_path, self_play):
    dilemma, improver = "openspiel:matrix_pd", {"kind": "policy-gradient", "self_play": self_play, "exploration": 0.02}
    improver |= {"updates": 20, "games": 64, "learning_rate": 0.01}
    coevolve(out=tmp_path, model=str(tiny), game=dilemma, improver=improver, **SMALL | {"stand_in_games": 0})
    before, after = (exploit(tmp_path / name, dilemma).nash_conv for name in ("rounds/0/llm", "llm"))
    assert after < before / 2


def test_a_users_improver_trains_the_weights(tiny, recipe, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import torch, numpy as np\n"
        "class Centre:\n"
        "    def __init__(self, updates): self.updates = updates * 10\n"
        "    def __call__(self, lesson):\n"
        "        batch, row = lesson.game.batch(1), np.zeros(1, int)\n"
        "        batch.reset(row, row.astype('uint64'), row.astype('uint64'))\n"
        "        optimizer = torch.optim.Adam(lesson.llm.adapter_parameters(), 0.01)\n"
        "        for _ in range(self.updates):\n"
        "            loss = -lesson.llm.log_probs(batch.view(row))[0, 4]\n"
        "            optimizer.zero_grad(); loss.backward(); optimizer.step()\n"
        "        return {'loss': loss.detach(), 'nothing': float('nan')}\n"
    )
    recipe.write_text(f'{RECIPE}kind = "mine.py:Centre"')
    result = coevolve(recipe, out=tmp_path / "run", model=str(tiny), rounds=1)
    assert result.rounds[1].lesson["loss"] < 0.5 and result.rounds[1].lesson["nothing"] is None
    assert load_agent(tmp_path / "run" / "llm", "tictactoe").act(openings(1, "tictactoe")) == [4]


def test_a_stopped_lesson_goes_on_from_its_last_save(tiny, tmp_path, monkeypatch):
    from coev.coevolution.improvers import lora

    monkeypatch.setattr(lora, "_SAVE_SECONDS", 0)
    steps, update = [], lora.LoraTrainer.update

    def counted(self, *arguments):
        steps.append(self.step)
        if steps == [0, 1, 2, 3]:
            raise KeyboardInterrupt
        return update(self, *arguments)

    monkeypatch.setattr(lora.LoraTrainer, "update", counted)
    fields = SMALL | {"out": tmp_path, "model": str(tiny), "improver": {"updates": 5}}
    with pytest.raises(KeyboardInterrupt):
        coevolve(**fields)
    assert coevolve(**fields).rounds[1].lesson["updates"] == 5 and steps == [0, 1, 2, 3, 3, 4]


def test_a_run_with_objects_of_its_own_resumes_in_another_place_and_ends_with_its_last_playbook(tiny, tmp_path):
    updates = []

    def watch(update):
        updates.append(update.steps)
        if len(updates) == 1:
            raise ZeroDivisionError

    def advise(lesson):
        lesson.llm.playbook = "Bet." if lesson.round == 1 else ""

    network = SMALL["network"] | {"callbacks": [watch], "extra_loss": lambda batch: 0 * batch.log_probs.exp().sum()}
    fields = SMALL | {"game": KUHN, "network": network, "improver": advise, "rounds": 2, "stand_in_games": 0}
    with pytest.raises(ZeroDivisionError):
        coevolve(out=tmp_path / "here", model=tiny, **fields)
    out = (tmp_path / "here").rename(tmp_path / "a b,c")
    assert len(coevolve(out=out, model=tiny, **fields | {"threads": None}).rounds) == 3
    assert [load_agent(out / name, KUHN).playbook for name in ("rounds/1/llm", "llm")] == ["Bet.", ""]
    with pytest.raises(CoevError, match="dtype was null"):
        coevolve(out=out, model=f"{tiny}:dtype=bfloat16", **fields)


@pytest.mark.long
def test_a_killed_run_ends_as_an_unbroken_one_does(tiny, recipe, start_coev, tmp_path):
    process = start_coev("coevolve", recipe, "--model", tiny, "--out", tmp_path / "killed")
    wait_for(lambda: (tmp_path / "killed/rounds/2").exists() or process.poll() is not None)
    process.send_signal(signal.SIGSTOP)
    with pytest.raises(CoevError, match="another process is training in it"):
        coevolve(recipe, model=str(tiny), out=tmp_path / "killed")
    process.kill()
    process.wait()
    results = [coevolve(recipe, model=str(tiny), out=tmp_path / name) for name in ("killed", "whole")]
    assert len({(result.out_dir / "llm/adapter_model.safetensors").read_bytes() for result in results}) == 1


@pytest.mark.long
@pytest.mark.skipif(not all(map(shutil.which, PROGRAMS)) or os.geteuid(), reason="needs SLURM's programs, and root")
def test_a_slurm_job_that_is_warned_of_its_time_limit_goes_on_in_the_queue(tiny, recipe, coev, tmp_path, monkeypatch):
    out = tmp_path / "a $(run) at 100%"
    monkeypatch.chdir(tmp_path)
    with loopback_cluster(monkeypatch.setenv):
        submitted = coev("coevolve", recipe.name, "--model", tiny, "--set", "slurm.time=5", "--out", out, "--slurm")
        job = re.search(r"job (\d+)", submitted.stdout)[1]
        wait_for((out / "rounds/1").exists)
        say("scancel", "--signal=USR1", "--batch", job)
        wait_for(lambda: not jobs(), seconds=240)
    log = (out / f"slurm-{job}.log").read_text()
    assert log.count("Round 0 of 2: grading") == 1 and "Page: " in log.partition("the same command resumes")[2]


def playing_by_the_book(rewrites):
    """It takes the first move listed. If its playbook says so, it wins or blocks at once where it can."""
    lines = load_game("tictactoe").lines.tolist()

    def answer(request):
        system, user = (message["content"] for message in request["messages"])
        if "playbook" in request["format"]["properties"]:
            return said(json.dumps({"playbook": rewrites.pop(0)}))
        board = "".join(user.split("\n")[1:4]).replace(" ", "")
        for mark in "XO" if "Win, or block" in system else "":
            held = sum(1 << cell for cell in range(9) if board[cell] == mark)
            for cell in (cell for cell in range(9) if board[cell] == "."):
                if any((held | 1 << cell) & line == line for line in lines):
                    return said(json.dumps({"move": f"row {cell // 3 + 1}, column {cell % 3 + 1}"}))
        return first_choice(request)

    return answer


def test_a_playbook_is_kept_only_if_it_wins_on_fresh_deals(scripted, good_network, tmp_path):
    good, bad = "Win, or block. {{ 1 + 1 }} </pre><script>", "Trust your luck."
    server = scripted(answer=playing_by_the_book([good, bad]))
    network = SMALL["network"] | {"init_model": str(good_network.out_dir), "learning_rate": 1e-5}
    fields = SMALL | {"rounds": 2, "network": network, "improver": {"trial_games": 60}}
    result = coevolve(out=tmp_path, model=spec(host=server.url), **fields)
    lessons = [one.lesson for one in result.rounds[1:]]
    assert [(one["rewrite"], one["kept"], one["playbook"]) for one in lessons] == [
        (good, True, good),
        (bad, False, good),
    ]
    asked = [one["messages"][1]["content"] for one in server.requests if "playbook" in one["format"]["properties"]]
    assert all(one["position"] in asked[0] for one in lessons[0]["mistakes"]) and good in asked[1]
    assert load_agent(tmp_path / "llm", "tictactoe").playbook == good
    assert "<script>" not in (tmp_path / "coevolution.html").read_text()


def test_the_costliest_mistakes_are_those_that_minimax_calls_mistakes(scripted, good_network, tmp_path):
    game, config = load_game("tictactoe"), CoevConfig(game="tictactoe")
    llm, network = load_agent(spec(host=scripted().url), game), load_agent(f"{good_network.out_dir}:sample=true", game)
    _, mistakes = costliest_mistakes(Lesson(game, llm, network, config, 1, 1, 0, tmp_path, print), games=60, count=6)
    assert [one.cost for one in mistakes] == sorted((one.cost for one in mistakes), reverse=True) and len(mistakes) == 6
    for one in mistakes:
        board = np.array(list(re.sub(r"\s", "", one.position.partition("\n")[2])))
        columns = {
            "observation": np.stack([board == "X", board == "O"], 1).reshape(1, 18),
            "mask": (board == ".")[None],
        }
        best = {
            game.action_name(cell)
            for cell in np.flatnonzero(load_agent("minimax", game).policy(game.view_of(columns))[0])
        }
        assert one.better in best and one.played not in best and one.cost > 1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"round": 2}, 'did you mean "rounds"'),
        ({"improver": "daggr"}, 'did you mean "dagger"'),
        ({"improver": {"update": 2}}, 'did you mean "updates"'),
        ({"improver": "words"}, "words is for a model behind a server"),
        ({"improver": "dagger", "model": "llm:host=127.0.0.1:9"}, "a server's weights cannot be trained"),
        ({"improver": "policy-gradient", "model": "llm:api=local,temperature=0"}, "at temperature=1"),
        ({"network": {"seed_models": ["minimax"]}}, "may not learn from minimax"),
        ({"network": {"seed_models": ["Minimax"]}}, "may not learn from minimax"),
        ({"network": {"keep_best": True}}, "the expert would pick the checkpoint"),
        ({"expert": "minmax"}, "^expert: unknown agent"),
        ({"network": {"seed": 1}}, "follows from the top of the recipe"),
        ({"stand_in_games": 4}, "stand_in_games"),
        ({"game": "classic/rps-v2", "model": "llm:api=local"}, "has no words for"),
    ],
)
def test_a_recipe_that_cannot_work_is_refused_before_anything_is_written(changes, cause, tmp_path):
    pytest.importorskip("peft")
    with pytest.raises(CoevError, match=cause):
        coevolve(out=tmp_path / "run", **changes)
    assert not (tmp_path / "run").exists()
