"""Runs a league. Each round is a small sweep of its learners, and then a tournament of all agents so far."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from coev.agents.mixture import Mixture
from coev.arena.contest import ContestSettings
from coev.arena.exact import NotExactError, exploitability, is_two_player_zero_sum
from coev.arena.zero_sum import stakes_of
from coev.curriculum.schedule import SELF
from coev.games.adapters.openspiel import OpenSpielGame
from coev.games.registry import load_game
from coev.games.teams import with_teams
from coev.populations.cross_play import Tournament, cross_play
from coev.populations.league_file import Learner, read_league
from coev.populations.league_record import LeagueRecord, Round
from coev.populations.pages import league_page
from coev.populations.pairs import Pairs, digest_of
from coev.populations.roles import Member, league_weights, opponent_weights
from coev.populations.tournaments import load_entrants
from coev.roster.loading import load_agent
from coev.roster.mixtures import MIXTURE_FILE, write_mixture
from coev.support.errors import CoevError, blame
from coev.support.files import expand_home, make_folder, write_atomically, write_json
from coev.support.stored import read_stored
from coev.sweep.frozen import PlannedRun, Sweep
from coev.sweep.grid import Cell, Grid
from coev.sweep.status import sweep_status
from coev.training.config import CoevConfig
from coev.training.setup import load_setup

PAGE = "league.html"
Launcher = Callable[[Sweep, list[PlannedRun]], None]  # Returns when it has tried every run.


class League:
    def __init__(self, file: Path, folder: Path, changes: Mapping[str, Any]) -> None:
        """Loads all that the file names, so that a fault is an error before anything is written."""
        self.settings, self._learners = read_league(file, changes)
        self.folder = expand_home(folder).resolve()
        self._file, config = file, self._learners[0].config
        with blame(file):
            self._game = with_teams(load_game(config.game), config.teams)
            stakes_of(self._game, "a league")
            self._members = list(map(Member, load_entrants(self.settings.start, self._game), self.settings.start))
            identities = {one.name: load_setup(one.config).identity(one.config) for one in self._learners}
        terms = self.settings.model_dump(mode="json", include={"games", "seed", "start"})
        terms["digests"] = {one.agent.name: digest_of(one.agent) for one in self._members}
        terms["learners"] = [[one.name, one.role, one.restarts, one.self_play] for one in self._learners]
        self.record = LeagueRecord(settings=terms, learners=identities)
        contests = ContestSettings(games=self.settings.games, seed=config.eval_seed, openings=config.eval_openings)
        self._pairs = Pairs(self.folder / "pairs", self._game, config.game, contests)

    def run(self, launch: Launcher) -> None:
        """A round that is done is only read again, so this resumes from wherever it was stopped."""
        with self._claim() as known:
            table = self._close_round(Round(round=0, agent={}))
            for number in range(1, max(self.settings.rounds, known) + 1):
                table = self._close_round(self._train(number, table, launch))
                if number >= known:
                    self._write(table)
                if known < number < self.settings.rounds:
                    print(describe_round(self.record.rounds[-1]), file=sys.stderr, flush=True)

    @contextmanager
    def _claim(self) -> Iterator[int]:
        """Gives the number of rounds that are on record."""
        make_folder(self.folder)
        try:
            lock = FileLock(self.folder / ".league.lock").acquire(timeout=0)
        except Timeout:
            raise CoevError(f"{self.folder}: another process is running this league") from None
        with lock:
            if not (file := self.folder / "league.json").exists():
                if taken := [name for name in ("runs", MIXTURE_FILE) if (self.folder / name).exists()]:
                    raise CoevError(f"{self.folder}: its {taken[0]} is not a league's; choose another folder")
                write_json(file, self.record.model_dump(mode="json"))
            if change := (before := read_stored(file, LeagueRecord)).change(self.record):
                raise CoevError(f"{self.folder} holds a league {change}; choose another folder")
            yield len(before.rounds) - 1

    def _train(self, number: int, table: Tournament, launch: Launcher) -> Round:
        cells, shares = {}, {}
        for index, learner in enumerate(self._learners):
            if (weights := opponent_weights(learner, self._members, table)).any():
                weights = weights * (1 - learner.self_play)
                met = [(one, round(weight, 6)) for one, weight in zip(self._members, weights.tolist(), strict=True)]
                itself = {SELF: learner.self_play} if learner.self_play else {}
                name, seed = f"{learner.name}-{number}", (self.settings.seed * 1000 + number) * 1000 + index
                shares[name] = {one.agent.name: weight for one, weight in met if weight} | itself
                opponents = {one.full_spec(): weight for one, weight in met if weight} | itself
                cells[name] = learner, Cell(name, self._config(learner, opponents, seed), (seed,))
        grid = Grid(self._file, [cell for _, cell in cells.values()], None, None, self.settings.slurm)
        runs = self._finished_runs(grid, launch)

        before = self.record.rounds[-1]
        this = Round(round=number, opponents=shares, steps=before.steps, core_seconds=before.core_seconds, agent={})
        for run in runs:
            learner, result = cells[run.cell][0], run.folder.read_result()
            agent = load_agent(run.folder.path, self._game, network=learner.own_network)
            agent.name = run.cell
            self._members.append(Member(agent, run.folder.path, learner, number))
            this.steps, this.core_seconds = this.steps + result.steps, this.core_seconds + (result.core_seconds or 0)
        return this

    def _config(self, learner: Learner, opponents: dict[str, float], seed: int) -> CoevConfig:
        fields = learner.config.model_dump(mode="json") | {"seed": seed}
        stage = {"name": learner.role, "opponents": opponents}
        fields["curriculum"] = {"stages": [stage], "sample": learner.config.curriculum.sample}
        if not learner.restarts and (selves := [one for one in self._members if one.learner is learner]):
            fields |= {"init_model": str(selves[-1].spec), "imitation": None}
        return CoevConfig.parse(fields)

    def _finished_runs(self, grid: Grid, launch: Launcher) -> list[PlannedRun]:
        runs = Sweep.preview(self.folder / "runs", grid, overwrite=True).runs_of(grid)
        if not all(run.folder.result.exists() for run in runs):
            sweep = Sweep.freeze(self.folder / "runs", grid, overwrite=True)  # A run's own folder refuses a change.
            launch(sweep, runs)
            if undone := [run for run in sweep_status(sweep, runs).runs if run.state != "done"]:
                cause = f"{undone[0].run}: {undone[0].state}: {undone[0].detail}"
                raise CoevError(f"{cause}; the same command tries it again, and goes on from there")
        return runs

    def _close_round(self, this: Round) -> Tournament:
        agents = [member.agent for member in self._members]
        table = cross_play(self._game, agents, self._pairs)
        weights = league_weights(self._members, table).tolist()
        this.agent = {name: weight for name, weight in zip(table.agents, weights, strict=True) if weight}
        game = self._game
        if isinstance(game, OpenSpielGame) and is_two_player_zero_sum(game) and game.tree:
            with suppress(NotExactError):
                this.exploitability, this.exact = exploitability(game, Mixture(agents, weights)), True
        if self.record.rounds and not self.record.rounds[-1].exact:
            _bound(self.record.rounds[-1], this, table)
        self.record.rounds.append(this)
        return table

    def _write(self, table: Tournament) -> None:
        specs = {member.agent.name: str(member.spec) for member in self._members}
        last = self.record.rounds[-1]
        write_mixture(self.folder / MIXTURE_FILE, {specs[name]: weight for name, weight in last.agent.items()})
        write_json(self.folder / "tournament.json", table.model_dump(mode="json"))
        write_atomically(self.folder / PAGE, league_page(self.folder.name, self.record, table))
        write_json(self.folder / "league.json", self.record.model_dump(mode="json"))


def _bound(before: Round, this: Round, table: Tournament) -> None:
    """What the best of those that trained against the league's agent alone wins from it."""
    weights = np.array([before.agent.get(name, 0) for name in table.agents])
    rows = [table.agents.index(name) for name, met in this.opponents.items() if met.keys() == before.agent.keys()]
    if rows:
        best = max(rows, key=lambda row: weights @ table.payoff[row])
        before.exploitability = max(0.0, float(weights @ table.payoff[best]))
        if all(intervals := table.payoff_ci95[best]):  # The pairs share their deals, so their errors may add up.
            before.ci95 = tuple((weights @ np.array(intervals)).tolist())


def describe_round(one: Round) -> str:
    figure = f", with an exploitability of {one.exploitability:.3f}" if one.exact else ""
    agent = next(iter(one.agent)) if len(one.agent) == 1 else f"a mixture of {len(one.agent)}"
    return f"After round {one.round}, the league's agent is {agent}{figure}."
