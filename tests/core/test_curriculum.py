from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch

from coev import CoevError, load_agent
from coev.curriculum.matchmaker import Matchmaker
from coev.curriculum.pool import load_sampler
from coev.curriculum.schedule import Schedule
from coev.support.files import read_toml


def matchmaker(*stages, seed_models=(), **pool):
    schedule = Schedule(stages=stages, pool=pool)
    named = {name: load_agent(name) for name in schedule.named_opponents()}
    return Matchmaker(
        schedule,
        load_sampler(schedule.pool),
        load_agent("ace"),
        named,
        [load_agent(name) for name in seed_models],
        seed=0,
    )


def picks(maker, games):
    choices, drawn = maker.pick(games)
    return [choices[index] for index in drawn]


def test_opponents_are_mixed_by_their_weights():
    maker = matchmaker({"opponents": {"random": 1, "pool": 2, "Self": 3, "simple": 4}}, active=3)
    maker.begin_rollout(0, 100)
    shares = {label: n / 20_000 for label, n in Counter(pick.label for pick in picks(maker, 20_000)).items()}
    assert shares == pytest.approx({"random": 0.1, "pool": 0.2, "self": 0.3, "simple": 0.4}, abs=0.015)


def test_stages_advance_by_share_of_the_budget():
    maker = matchmaker({"opponents": {"random": 1}, "until": 0.3}, {"opponents": {"self": 1}})
    met = []
    for steps in (0, 29, 30, 99):
        maker.begin_rollout(steps, 100)
        met.append(picks(maker, 1)[0].label)
    assert met == ["random", "random", "self", "self"]


def test_a_stage_advances_once_a_full_window_reaches_its_win_rate():
    bar = {"win_rate": 0.8, "window": 10}
    maker = matchmaker({"opponents": {"random": 1}} | bar, {"opponents": {"self": 1}} | bar, {"opponents": {"pool": 1}})
    random, reached = picks(maker, 1)[0], []
    for outcomes in ([1] * 7, [-1, 0, -1], [1] * 7, [1], [1] * 20):  # The last are left over from stage one.
        maker.hear(random, np.array(outcomes))
        maker.begin_rollout(0, 100)
        reached.append(len(maker.history))
    assert reached == [1, 1, 1, 2, 2]
    assert maker.played() == {"random": {"games": 38, "wins": 35, "losses": 2}}


def test_the_pool_stays_bounded_and_keeps_its_seed_models():
    maker = matchmaker({"opponents": {"pool": 1}}, seed_models=["simple"], size=3, snapshot_every=0.1)
    for steps in range(0, 100, 5):
        maker.begin_rollout(steps, 100)
    names = [member.agent.name for member in maker.pool.members()]
    assert names == ["simple", "snapshot at 70", "snapshot at 80", "snapshot at 90"]


def test_self_follows_the_learner_and_a_snapshot_does_not():
    learner = load_agent("ace")
    maker = Matchmaker(
        Schedule(stages=[{"opponents": {"self": 1, "pool": 1}}]), lambda snapshots: [1], learner, {}, [], seed=0
    )
    maker.begin_rollout(0, 100)
    with torch.no_grad():
        next(learner.network.parameters()).zero_()
    changed = {pick.label: not next(pick.agent.network.parameters()).any() for pick in picks(maker, 50)}
    assert changed == {"self": True, "pool": False}


@pytest.mark.parametrize(("sampling", "oldest_share"), [("uniform", 0.5), ("recent", 0.7 / 1.7), ("pfsp", 0.9)])
def test_pool_sampling(sampling, oldest_share):
    maker = matchmaker({"opponents": {"pool": 1}}, sampling=sampling, snapshot_every=0.5, active=5000)
    maker.begin_rollout(0, 100)
    maker.begin_rollout(50, 100)
    oldest, newest = maker.pool.snapshots
    maker.hear(oldest, np.array([1, -1, -1, -1] * 500))  # PFSP weighs them 0.75 ** 2 to 0.25 ** 2.
    maker.hear(newest, np.array([1, 1, 1, -1] * 500))
    assert maker.pool.draw(np.random.default_rng(0)).count(oldest) / 5000 == pytest.approx(oldest_share, abs=0.02)


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        ([{}, {}], "stage 1 never ends"),
        ([{"until": 0.5}, {"until": 0.4}, {}], "must rise"),
        ([{"until": 0.5}], "last stage runs to the end"),
        ([{"until": 25}, {}], "stages.1.until: input should be less than or equal to 1"),
        ([{"opponents": {"random": 0}}], "above zero"),
    ],
)
def test_a_schedule_that_cannot_run_is_refused(stages, cause):
    with pytest.raises(CoevError, match=cause):
        Schedule.parse({"stages": [{"opponents": {"random": 1}} | stage for stage in stages]})


def test_the_schedules_in_the_repository_are_valid_and_never_train_against_gold():
    paths = list((Path(__file__).parents[2] / "curriculum").glob("*.toml"))
    assert {name for path in paths for name in Schedule.parse(read_toml(path)).named_opponents()} == {"random", "llm"}
