"""`train`: a config in, a graded agent and a result out."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

import torch

from coev.agents.checkpoint import save_agent
from coev.agents.uniform import RandomAgent
from coev.support.errors import CoevError
from coev.support.files import write_json
from coev.support.provenance import available_cores
from coev.support.seeds import Stream
from coev.support.threads import kernel_threads, torch_threads
from coev.training.config import CoevConfig
from coev.training.folder import RunFolder, essentials
from coev.training.reporting.display import progress_bar
from coev.training.reporting.wandb_client import Tracker
from coev.training.result import Progress, TrainResult
from coev.training.run import Run
from coev.training.setup import load_setup
from coev.training.signals import StopRequest, TrainingInterrupted

Listener = Callable[[Progress], None]

_MOST_DEFAULT_THREADS = 4  # The networks are small, and more threads mostly wait for one another.


def train(config: CoevConfig, *, progress: bool = True, on_update: Listener | None = None) -> TrainResult:
    """Train, grade, and write `result.json` and `model.safetensors` to the config's folder.

    Called again with the same config, it resumes an unfinished run or returns a finished one's result.
    Ctrl-C, SIGTERM and SIGUSR1 save the run and then raise a `KeyboardInterrupt`.
    """
    folder = RunFolder.of(config)
    setup = load_setup(config, folder.began_with("weights"))
    device = _choose_device(config.device)
    threads = config.threads or min(available_cores(), _MOST_DEFAULT_THREADS)
    with folder.claim(config, setup.weight_digests()), torch_threads(threads), ExitStack() as stack:
        if not folder.result.exists():
            listeners = [on_update] if on_update else []
            if progress:
                listeners.append(stack.enter_context(progress_bar(setup.benchmark.name, folder.state.exists())))
            batch = stack.enter_context(setup.game.batch(config.n_envs, config.workers))
            run = Run(config, setup, batch, threads, device)
            if run.agent.network.compiled:
                stack.enter_context(kernel_threads(threads))
            run.compile_kernels()
            if config.wandb:
                tracker = stack.enter_context(Tracker(config.wandb, essentials(config), folder.path))
                listeners.append(lambda _: tracker.add_curve(run.curve))
            _learn(run, folder, listeners)
            _finish(run, folder, device)
            if config.wandb:
                tracker.add_result(folder.read_result())
        return folder.read_result()


def _choose_device(name: str) -> torch.device:
    device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise CoevError(f'device: torch finds no GPU "{name}"; set device = "cpu"')
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise CoevError('device: torch finds no Metal GPU; set device = "cpu"')
    return device


def _learn(run: Run, folder: RunFolder, listeners: Sequence[Listener]) -> None:
    with StopRequest() as stop:
        if folder.state.exists():
            run.restore(folder.state)
        else:
            run.start_clock()
            if run.stand_in:
                run.stand_in.distil()
            if run.config.imitation:
                run.imitate(run.config.imitation, stop)
            if run.config.imitation or run.setup.warm_start:
                run.add_curve_point()  # So that keep-best can prefer the start to all that follows.
                run.save(folder.state)
        saved = time.monotonic()
        while run.steps < run.budget:
            run.update(stop)
            progress, stopping = run.progress(), stop.received  # Read once: a signal may come at any moment.
            if stopping or run.steps == run.budget or time.monotonic() - saved >= run.config.checkpoint_seconds:
                run.save(folder.state)
                write_json(folder.progress, progress.model_dump())
                saved = time.monotonic()
            for listener in listeners:
                listener(progress)
            if stopping:
                message = f"stopped at {run.steps:,} steps and saved in {folder.path}; run it again to resume"
                raise TrainingInterrupted(stopping, message)


def _finish(run: Run, folder: RunFolder, device: torch.device) -> None:
    config, setup, played = run.config, run.setup, run.matchmaker.played()
    train_seconds, core_seconds, kept_steps = run.seconds, run.core_seconds, run.kept_point().steps
    opponents = {agent.name: agent for agent in (setup.benchmark, RandomAgent())}
    result = TrainResult(
        config=config.model_dump(mode="json"),
        game=setup.game.name,
        rules=setup.game.describe_rules(),
        steps=run.steps,
        train_seconds=train_seconds,
        core_seconds=core_seconds,
        threads=run.threads,
        device=str(device),
        resumed_at=run.resumed_at,
        kept_steps=kept_steps,
        curve=run.curve,
        benchmark=setup.benchmark.name,
        eval={name: run.grade(run.best, agent, config.eval_games, Stream.GRADING) for name, agent in opponents.items()},
        opponents=played,
        stages=run.matchmaker.history,
        imitation=run.imitation,
        llm=run.matchmaker.usage(),
        stand_in=run.stand_in.report() if run.stand_in else None,
        games_without_a_move=run.env.games_without_a_move,
        **run.provenance,
    )
    training = {"config": essentials(config), "opponents": played, "imitation": run.imitation}
    save_agent(folder.model, run.best, training | {"steps": kept_steps})
    save_agent(folder.last_model, run.agent, training | {"steps": run.steps})
    write_json(folder.result, result.model_dump(mode="json"))  # Last, since it marks the run as complete.
    folder.state.unlink()
    folder.progress.unlink(missing_ok=True)
