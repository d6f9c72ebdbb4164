"""`train`: a config in, a graded agent and a result out."""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache, partial
from typing import Any, cast

import numpy as np

from coev.agents.checkpoint import save_agent
from coev.offline.imitation import Imitator
from coev.roster.loading import MODEL_FILE
from coev.support.errors import CoevError, TrainingInterrupted
from coev.support.extensions import load_function
from coev.support.files import make_folder, write_json
from coev.support.optional import require
from coev.support.processes import ALONE, Processes, ProcessLostError
from coev.support.provenance import provenance
from coev.support.signals import StopRequest, StopWithDeadline
from coev.training.config import CoevConfig, folder_of
from coev.training.distributed.follower import follow
from coev.training.distributed.launcher import joining_launcher
from coev.training.distributed.local import leading_followers
from coev.training.folder import RunFolder
from coev.training.identity import Identity
from coev.training.placement import device_of
from coev.training.reporting.display import progress_bar
from coev.training.reporting.metrics import Metrics, MetricsFile
from coev.training.reporting.tensorboard import tensorboard_log
from coev.training.reporting.wandb_client import Tracker
from coev.training.result import Progress, TrainResult
from coev.training.run import Callback, Run, open_run
from coev.training.setup import Setup, load_setup
from coev.training.state import restore_state, save_state, share_state

Listener = Callable[[Progress], None]


def train(
    config: CoevConfig,
    *,
    progress: bool = True,
    callbacks: Sequence[Callback] = (),
    overwrite: bool = False,
    on_update: Listener | None = None,
) -> TrainResult:
    """Train, grade, and write `result.json` and `model.safetensors` to the config's folder.

    Called again, it resumes an unfinished run, or returns a finished one's result and says so on standard error. If the
    config, or the code or weights that it names, are no longer those of the folder's run, it raises a `CoevError`.
    Ctrl-C, SIGTERM and SIGUSR1 save the run and then raise a `KeyboardInterrupt`.

    Args:
        config: What to train.
        progress: Show a bar and the curve on standard error.
        callbacks: Functions that are given an `Update` after each update. One that returns False ends the run, which
            is then graded. One that raises leaves the run saved and unfinished.
        overwrite: Delete the run that is in the folder, and start again.
        on_update: Is given the content of `progress.json`, as attributes, after each update and any save.
    """
    with joining_launcher(config) as processes:
        if processes.leads:
            return processes.from_leader(_lead(config, processes, progress, callbacks, overwrite, on_update))
        follow(config, processes)
        return cast(TrainResult, processes.from_leader(None))


def _lead(
    config: CoevConfig,
    processes: Processes,
    progress: bool,
    callbacks: Sequence[Callback],
    overwrite: bool,
    on_update: Listener | None,
) -> TrainResult:
    folder = folder_of(config)
    setup = load_setup(config, began_with := {} if overwrite else folder.began_with("weights"))
    given = callbacks if isinstance(callbacks, list | tuple) else [callbacks]
    callbacks = [*setup.callbacks, *(load_function("callbacks", callback, "update") for callback in given)]
    identity = setup.identity(config)
    device_of(config, 0, config.processes if processes is ALONE else processes.local_count)  # Or refuse.
    if config.tensorboard:
        require("tensorboard", "tensorboard = true")
    unchecked = (
        not overwrite and folder.manifest.exists() and identity.has_user_code() and not folder.knows_code(identity)
    )
    with folder.claim(identity, overwrite), ExitStack() as stack:
        if unchecked:
            _say(f"{folder.path} was made by an earlier coev or another Python, so edits to your code cannot be seen")
        if folder.result.exists():
            _say(f"{folder.path} is finished, so this is its stored result; to train it again, use overwrite")
            processes.from_leader(None)
            return folder.read_result()
        origin = provenance()  # Now, since the checkout may move on during a long run.
        listeners = [on_update] if on_update else []
        if progress:
            bar = progress_bar(setup.benchmark.name, config.select_by, folder.state.exists())
            listeners.append(stack.enter_context(bar))
        if processes is ALONE:
            processes = stack.enter_context(leading_followers(config))
        processes.from_leader(began_with)
        run = stack.enter_context(open_run(config, setup, callbacks, processes))
        if run.placement.news:
            _say(run.placement.news)
        if config.keep_snapshots:
            run.on_point = partial(_save_snapshot, run, folder, identity)
        say_once = cache(_say)

        def say_notes(*_: Progress) -> None:
            for note in run.curve.notes:
                say_once(note)

        listeners.append(say_notes)
        tracker = stack.enter_context(Tracker(config.wandb, identity.config, folder.path)) if config.wandb else None
        with StopWithDeadline() as stop:
            if folder.state.exists():
                restore_state(run, folder.state)
            else:
                _begin(run, config, setup, stop)
            share_state(run)
            if run.grade_a_trained_start():
                save_state(run, folder.state)
            folder.drop_snapshots(after=run.steps)  # They were lost with the process that made them.
            logs: list[Callable[[Metrics], None]] = [MetricsFile(folder.metrics, run.steps)]
            if config.tensorboard:
                logs.append(stack.enter_context(tensorboard_log(folder.tensorboard, run.steps)))
            if tracker:
                logs.append(lambda metrics: tracker.add_update(metrics, run.curve.points))
            _learn(run, folder, config.checkpoint_seconds, logs, listeners, stop)
        try:
            _finish(run, folder, identity, config=config.model_dump(mode="json"), **origin)
        except KeyboardInterrupt:
            _say(f"stopped in the final grade, with the training saved in {folder.path}; run it again to finish")
            raise
        say_notes()
        if tracker:
            tracker.add_result(folder.read_result())
        return folder.read_result()


def _say(news: str) -> None:
    print(f"coev: {news}", file=sys.stderr)


def _begin(run: Run, config: CoevConfig, setup: Setup, stop: StopRequest) -> None:
    """What a new run does before its first rollout."""

    def give_way() -> None:
        if stop.received:
            raise TrainingInterrupted(stop.received, "stopped during imitation, which the next run begins again")

    run.start_clock()
    if run.stand_in:
        run.stand_in.distil()
    if config.imitation:
        target, random = "outcome" if config.select_by == "win_rate" else "return", np.random.default_rng(config.seed)
        imitator = Imitator(run.agent, config.imitation, target, config.weight_decay, run.threads, random, give_way)
        run.imitation = imitator.learn(setup.dataset, setup.teacher)


def _save_snapshot(run: Run, folder: RunFolder, identity: Identity) -> None:
    make_folder(folder.snapshots)
    training = {"config": identity.config, "opponents": run.matchmaker.played(), "imitation": run.imitation}
    save_agent(folder.snapshot(run.steps), run.agent, training | {"steps": run.steps})


def _learn(
    run: Run,
    folder: RunFolder,
    checkpoint_seconds: float,
    logs: Sequence[Callable[[Metrics], None]],
    listeners: Sequence[Listener],
    stop: StopRequest,
) -> None:
    saved_at, saved_steps, logged_steps = time.monotonic(), run.steps, run.steps

    def report(metrics: Metrics) -> None:
        nonlocal logged_steps
        for log in logs:
            log(metrics)
        logged_steps = run.steps

    def save() -> None:
        nonlocal saved_at, saved_steps
        save_state(run, folder.state)
        write_json(folder.progress, run.progress().model_dump())
        saved_at, saved_steps = time.monotonic(), run.steps

    def save_if_due() -> None:
        if run.finished or time.monotonic() - saved_at >= checkpoint_seconds:
            save()
        for listener in listeners:
            listener(run.progress())

    try:
        run.learn(lambda: stop.received is None, report, save_if_due)
    except BaseException as error:
        # The fault of a game, an agent or a callback costs no training, if it came between two updates.
        if run.is_sound and saved_steps < logged_steps == run.steps:
            save()
        if isinstance(error, ProcessLostError) and stop.received:  # A scheduler signals them all.
            error = TrainingInterrupted(stop.received, "another process stopped first")
        if isinstance(error, TrainingInterrupted):
            message = f"{error}; stopped with {saved_steps:,} steps saved in {folder.path}; run it again to resume"
            raise TrainingInterrupted(error.signal_number, message) from None
        raise
    if stop.received:
        save()
        message = f"stopped at {run.steps:,} steps and saved in {folder.path}; run it again to resume"
        raise TrainingInterrupted(stop.received, message)
    if not run.finished:
        raise CoevError(
            f"algo: its learn() returned after {run.steps:,} of {run.budget:,} steps, or never called train()"
        )


def _finish(run: Run, folder: RunFolder, identity: Identity, **origin: Any) -> None:
    run.add_curve_point()  # A run that was ended early has none for its last weights.
    played, game, seconds, core_seconds = run.matchmaker.played(), run.agent.game, run.seconds, run.core_seconds
    grades = run.curve.final_grades()
    training = {"config": identity.config, "opponents": played, "imitation": run.imitation}
    save_agent(folder.model, run.curve.best, training | {"steps": run.curve.kept_steps})
    save_agent(folder.last_model, run.agent, training | {"steps": run.steps})
    result = TrainResult(
        game=game.name,
        rules=game.describe_rules(),
        steps=run.steps,
        stopped_early=run.stopped_early,
        train_seconds=seconds,
        core_seconds=core_seconds,
        processes=run.processes.count,
        threads=run.threads,
        device=str(run.placement),
        resumed_at=run.resumed_at,
        kept_steps=run.curve.kept_steps,
        curve=run.curve.points,
        benchmark=next(iter(grades)),
        eval=grades,
        opponents=played,
        stages=run.matchmaker.history,
        imitation=run.imitation,
        llm=run.matchmaker.usage(),
        stand_in=run.stand_in.report() if run.stand_in else None,
        games_without_a_move=run.games_without_a_move,
        digests={MODEL_FILE: folder.model_digest(), **identity.digests()},
        **origin,
    )
    write_json(folder.result, result.model_dump(mode="json"))  # Last, since it marks the run as complete.
    folder.state.unlink()
    folder.progress.unlink(missing_ok=True)
