"""`coevolve`: in each round the network trains against the model, and then the model against the network."""

import json
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from filelock import FileLock, Timeout
from pydantic_core import to_jsonable_python

from coev.agents.base import Agent
from coev.agents.neural import NetworkAgent
from coev.arena.contest import ContestSettings, contest
from coev.arena.evaluation import Evaluation
from coev.coevolution.improvers.base import BuiltInImprover
from coev.coevolution.lesson import Lesson
from coev.coevolution.page import PAGE, coevolution_page
from coev.coevolution.recipe import Recipe, load_improver, read_recipe
from coev.coevolution.record import Coevolution, Round
from coev.coevolution.samples import sample_moves
from coev.coevolution.sides import base_config, check_expert_is_unmet, first_llm, round_config, save_first_network
from coev.llm.agent import LlmAgent
from coev.llm.loading import LlmMaker, load_saved
from coev.llm.options import LlmOptions
from coev.llm.saved import LLM_FILE, TEXT_FILES, options_of, read_saved
from coev.offline.recording import record
from coev.roster.loading import MODEL_FILE, load_agent
from coev.support.errors import CoevError, blame
from coev.support.files import expand_home, make_folder, write_atomically, write_json
from coev.support.fingerprints import named_with_digest
from coev.support.provenance import provenance
from coev.support.references import resolved
from coev.support.stored import read_stored
from coev.support.threads import torch_threads
from coev.training.config import essentials
from coev.training.folder import RunFolder
from coev.training.identity import differences
from coev.training.setup import load_setup
from coev.training.trainer import train

_REPORT_SECONDS = 20.0
_IN_ITS_FOLDER = ("adapter", "playbook", "template")


def coevolve(
    recipe: str | os.PathLike[str] | None = None, *, out: str | os.PathLike[str], progress: bool = True, **changes: Any
) -> Coevolution:
    """Train a language model and a network against each other. Called again, it resumes or adds rounds.

    Args:
        recipe: A TOML file. With none, every field has its default.
        out: The folder for both agents, `result.json` and a page.
        progress: Say on standard error how it is going.
        changes: Fields to lay over the recipe, such as `game`, `model`, `rounds` and `improver`.
    """
    return Rounds(read_recipe(Path(recipe) if recipe else None, changes), Path(out), progress).run()


class Rounds:
    def __init__(self, recipe: Recipe, folder: Path, progress: bool) -> None:
        """Loads all that the recipe names, so that a fault is an error before any game."""
        self.folder = expand_home(folder).resolve()
        self._recipe, self._progress, self._reported_at, self._began = recipe, progress, 0.0, time.process_time()
        self._config = base_config(recipe)
        with blame("network"):
            self._setup = load_setup(self._config)
            check_expert_is_unmet(self._setup)
        self._game = self._setup.game

        saved, options = first_llm(recipe.model, self._game)
        first = LlmOptions.parse(options_of(saved, options) if saved else options, "model")
        table = {"kind": "dagger" if first.api == "local" else "words"} | recipe.improver
        self._improve = load_improver(table)
        if isinstance(self._improve, BuiltInImprover):
            options = dict(self._improve.llm_defaults) | options
            with blame("improver"):
                self._improve.check(LlmOptions.parse(first.model_dump(exclude_unset=True) | options), self._config)
        self._first = load_saved(saved, self._game, options) if saved else LlmMaker.from_options(self._game, options)
        self._options = {name: value for name, value in options.items() if name not in _IN_ITS_FOLDER}
        if self._first.options.api == "local":  # Its answers are kept with the run, so that a grade resumes.
            self._options = {"cache": str(self.folder / "cache"), "threads": recipe.threads} | self._options

        terms = recipe.model_dump(mode="json", exclude={"rounds", "threads", "slurm", "improver", "network"})
        terms |= {"expert": self._setup.benchmark.name, "network": essentials(self._config)}
        terms["model"] = self._first.identity()
        if isinstance(self._improve, BuiltInImprover):
            terms["improver"] = {"kind": table["kind"].strip().lower()} | self._improve.model_dump(mode="json")
        else:
            terms["improver"] = _as_json(table | {"kind": named_with_digest(resolved(table["kind"]))})
        self.result = Coevolution(recipe=terms, out_dir=self.folder, **provenance())

    def run(self) -> Coevolution:
        with self._claim(), torch_threads(self._recipe.threads):
            if (done := len(self.result.rounds) - 1) > self._recipe.rounds:
                self._say(done, f"it already has more rounds than {self._recipe.rounds}, and keeps them")
            for number in range(len(self.result.rounds), self._recipe.rounds + 1):
                self._round(number)
            self._cross_play()
            for side in ("llm", "network"):  # A kill may have come between a round's record and its copies.
                self._publish(side)
            shutil.rmtree(self.folder / "cache", ignore_errors=True)
            self._write()
        return self.result

    @contextmanager
    def _claim(self) -> Iterator[None]:
        make_folder(self.folder)
        try:
            lock = FileLock(self.folder / ".coevolve.lock").acquire(timeout=0)
        except Timeout:
            raise CoevError(f"{self.folder}: another process is training in it") from None
        with lock:
            if (file := self.folder / "result.json").exists():
                stored = read_stored(file, Coevolution)
                for name, was, now in differences(stored.recipe, self.result.recipe):
                    if name == "model.model" and self.result.recipe["model"]["api"] == "local":
                        continue  # It is known by its weights, so its folder may move.
                    change = f"{name} was {json.dumps(was)}, now {json.dumps(now)}"
                    raise CoevError(f"{self.folder} holds a run with other settings ({change}); choose another folder")
                self.result = stored.model_copy(update={"out_dir": self.folder})
                self._began -= stored.core_seconds
            elif taken := [name for name in ("llm", "network", "rounds", "cache") if (self.folder / name).exists()]:
                raise CoevError(f"{self.folder}: its {taken[0]} is not a co-evolution's; choose another folder")
            self._write()
            yield

    def _round(self, number: int) -> None:
        place, extras = self._place(number), dict[str, Any]()
        if number:
            extras["stand_in"] = self._train_network(number)
        elif not (place / "network" / MODEL_FILE).exists():
            make_folder(place / "network")
            save_first_network(self._config, self._setup, self._recipe.seed, place / "network" / MODEL_FILE)
        if not (place / "llm" / LLM_FILE).exists():
            llm, report = self._teach(number) if number else (self._first, {})
            llm.save(place / "llm", {"round": number, "improver": self.result.recipe["improver"], "lesson": report})
            del llm
        vars(self).pop("_first", None)  # One model in memory is enough.
        self._say(number, "grading")
        extras["lesson"] = read_saved(place / "llm").training["lesson"]
        expert = self._setup.benchmark
        llm_grade = self._grade(self._llm(number), expert, self._recipe.games)
        network_grade = self._grade(self._network(number), expert, self._config.eval_games)
        this = Round(round=number, llm=llm_grade, network=network_grade, core_seconds=self._spent(), **extras)
        self.result.rounds.append(this)
        self.result.cross_play, self.result.samples = [], []
        self._write()
        for side, grade in (("llm", llm_grade), ("network", network_grade)):
            self._publish(side)
            self._say(number, describe_grade(grade))

    def _train_network(self, number: int) -> dict[str, Any] | None:
        place, recipe = self._place(number), self._recipe
        if (folder := RunFolder(place / "network")).result.exists():
            return folder.read_result().stand_in
        self._say(number, "the network trains")
        opponent: Path | str = place / "llm-games.safetensors"
        if not recipe.stand_in_games:
            folder_of_llm, options = self._place(number - 1) / "llm", self._options | {"cache": "off", "threads": None}
            stored = read_saved(folder_of_llm).options
            given = [f"{name}={value}" for name, value in options.items() if value not in (None, stored.get(name))]
            opponent = f"{folder_of_llm}:{','.join(given)}"
        elif not (file := Path(opponent)).exists():
            deals = ContestSettings(games=recipe.stand_in_games, seed=self._seed(number))
            make_folder(place)
            record(self._game, self._llm(number - 1), self._network(number - 1, as_rival=True), deals).save(file)
        earlier = [self._place(before) / "network" for before in range(number)]
        changes = {"seed": self._seed(number), "out_dir": str(place / "network")}
        config = round_config(self._config, recipe, earlier, opponent, changes)

        def report(progress: Any) -> None:
            self._report(number, f"the network is at step {progress.steps:,} of {progress.total_steps:,}")

        # The recipe is the same, so only its paths or its server can differ. They name what the run plays.
        if has_moved := folder.began_with("config") not in ({}, essentials(config)):
            self._say(number, "the run or its model has moved, so the network begins this round again")
        return train(config, progress=False, overwrite=has_moved, on_update=report).stand_in

    def _teach(self, number: int) -> tuple[LlmAgent, Any]:
        self._say(number, "the model trains")
        make_folder(self.folder / "improver")
        lesson = Lesson(
            game=self._game,
            llm=self._llm(number - 1),
            network=self._network(number, as_rival=True),
            config=self._config,
            round=number,
            rounds=self._recipe.rounds,
            seed=self._seed(number),
            folder=self.folder / "improver",
            report=lambda news: self._report(number, news),
        )
        report = self._improve(lesson)
        return lesson.llm, _as_json(report if isinstance(report, dict) else {})

    def _cross_play(self) -> None:
        last, table = len(self.result.rounds) - 1, self.result.cross_play
        networks = [self._network(number, as_rival=True) for number in range(last + 1)]
        for number in range(len(table), last + 1):
            self._say(number, "its model meets every network")
            llm = self._llm(number)
            table.append([self._grade(llm, network, self._recipe.cross_play_games) for network in networks])
            self._write()
        if not self.result.samples:
            self.result.samples = sample_moves(self._game, self._network(last), map(self._llm, (0, last)))

    def _grade(self, agent: Agent, opponent: Agent, games: int) -> Evaluation:
        settings = ContestSettings(games=games, seed=self._config.eval_seed, openings=self._config.eval_openings)
        return contest(self._game, agent, opponent, settings)

    def _llm(self, number: int) -> LlmAgent:
        agent = load_saved(self._place(number) / "llm", self._game, self._options)
        agent.name = f"llm-{number}"
        return agent

    def _network(self, number: int, as_rival: bool = False) -> NetworkAgent:
        """As a rival it draws its moves if it does so in its own training, so that games differ."""
        own = self._config.network.kind if self._config.network.custom else None
        agent = cast(NetworkAgent, load_agent(self._place(number) / "network", self._game, network=own))
        agent.name, agent.sample = f"network-{number}", agent.sample or (as_rival and self._config.curriculum.sample)
        return agent

    def _publish(self, side: str) -> None:
        make_folder(self.folder / side)
        files = list((self._place(len(self.result.rounds) - 1) / side).glob("[!.]*.*"))
        for name in set(TEXT_FILES.values()) - {file.name for file in files}:
            (self.folder / side / name).unlink(missing_ok=True)
        for file in sorted(files, key=lambda file: file.name == LLM_FILE):
            write_atomically(self.folder / side / file.name, file.read_bytes())

    def _write(self) -> None:
        self.result.core_seconds = self._spent()
        write_json(self.folder / "result.json", self.result.model_dump(mode="json"))
        if self.result.rounds:
            write_atomically(self.folder / PAGE, coevolution_page(self.folder.name, self.result))

    def _report(self, number: int, news: str) -> None:
        if time.monotonic() - self._reported_at > _REPORT_SECONDS:
            self._say(number, news)
            self._write()

    def _say(self, number: int, news: str) -> None:
        self._reported_at = time.monotonic()
        if self._progress:
            rounds = max(self._recipe.rounds, len(self.result.rounds) - 1)
            print(f"Round {number} of {rounds}: {news}", file=sys.stderr, flush=True)

    def _place(self, number: int) -> Path:
        return self.folder / "rounds" / str(number)

    def _seed(self, number: int) -> int:
        return self._recipe.seed * 1000 + number

    def _spent(self) -> float:
        return time.process_time() - self._began


def describe_grade(grade: Evaluation) -> str:
    low, high = grade.intervals["loss_rate"] or (0, 1)
    losses = f", and loses {grade.loss_rate:.1%} ({low:.1%} to {high:.1%})" if grade.draw_rate > 0.05 else ""
    exact = "" if grade.exploitability is None else f"; its exploitability is {grade.exploitability:.3f}"
    return f"{grade}{losses}{exact}."


def _as_json(value: Any) -> Any:
    """Arrays become lists, and a number that is not finite becomes null."""
    return to_jsonable_python(
        value, inf_nan_mode="null", fallback=lambda one: one.tolist() if hasattr(one, "tolist") else repr(one)
    )
