"""`tournament`: agents by name in, a table and a page out."""

import copy
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from coev.agents.base import Agent
from coev.agents.program import is_command
from coev.arena.contest import ContestSettings
from coev.arena.zero_sum import check_two_sides
from coev.games.base import Game
from coev.games.registry import GameSpec, load_game
from coev.games.teams import Teams, with_teams
from coev.populations.cross_play import Tournament, cross_play
from coev.populations.pages import tournament_page
from coev.populations.pairs import Pairs
from coev.roster.loading import MODEL_FILE, SNAPSHOTS, AgentSpec, load_agent
from coev.support.errors import CoevError
from coev.support.files import expand_home, make_folder, write_atomically, write_json
from coev.support.references import is_reference
from coev.support.settings import split_spec, split_unless_path

MOST_AGENTS = 200
PAGE = "tournament.html"


def tournament(
    agents: Sequence[AgentSpec],
    game: GameSpec,
    out_dir: str | os.PathLike[str],
    games: int = 2000,
    seed: int = 0,
    *,
    threads: int = 1,
    openings: int = 0,
    teams: Teams | None = None,
    progress: bool = True,
) -> Tournament:
    """Grade every agent against every other, and write `tournament.json` and `tournament.html`.

    Args:
        agents: Each as for `load_agent`. A run's `snapshots` folder stands for all in it, as does a run given alone.
        game: As for `load_game`. It must have two sides.
        out_dir: Keeps each pair's games, so that a later call plays only the new pairs.
        games: For each pair. This and the next four are as for `evaluate`.
        seed: Fixes the deals.
        threads: Changes the speed, never the result.
        openings: Start each game with this many random moves.
        teams: The seats of each of the two teams.
        progress: Show a bar, and how many pairs were new, on standard error.
    """
    settings = ContestSettings.parse({"games": games, "seed": seed, "threads": threads, "openings": openings})
    rules, folder = with_teams(load_game(game), teams), expand_home(out_dir)
    check_two_sides(rules, "a tournament")
    given = [agents] if isinstance(agents, str | os.PathLike) else agents
    specs = [one for spec in given for one in _expanded(spec, alone=len(given) == 1)]
    if not 2 <= len(specs) <= MOST_AGENTS:
        hint = "; a run has snapshots if it was trained with keep_snapshots = true" * (len(specs) == 1)
        raise CoevError(f"a tournament takes 2 to {MOST_AGENTS} agents, not {len(specs)}{hint}")
    loaded = load_entrants(specs, rules)

    make_folder(folder)
    pairs = Pairs(folder / "pairs", rules, game, settings)
    console = Console(stderr=True, quiet=not progress, highlight=False)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("pairs")
        result = cross_play(rules, loaded, pairs, lambda done, total: bar.update(task, completed=done, total=total))
    console.print(f"New pairs played: {pairs.played}.")
    write_json(folder / "tournament.json", result.model_dump(mode="json"))
    write_atomically(folder / PAGE, tournament_page(folder.resolve().name, result))
    return result


def load_entrants(specs: Sequence[AgentSpec], game: Game) -> list[Agent]:
    """No two have the same name. Where two files' code would, each is called by its whole spec."""
    agents = [load_agent(spec, game) for spec in specs]
    names = Counter(agent.name for agent in agents)
    for index, (spec, agent) in enumerate(zip(specs, agents, strict=True)):
        if names[agent.name] > 1 and isinstance(spec, str) and is_reference(split_spec(spec)[0]):
            agents[index] = copy.copy(agent)
            agents[index].name = spec
    if twice := [name for name, count in Counter(agent.name for agent in agents).items() if count > 1]:
        raise CoevError(f'two agents are both called "{twice[0]}"; give each once, or give them names of their own')
    return agents


def _expanded(spec: AgentSpec, alone: bool) -> list[AgentSpec]:
    if not isinstance(spec, str | os.PathLike) or is_command(spec):
        return [spec]
    text = os.fspath(spec)
    name = split_unless_path(text)[0]
    folder = Path(name) / SNAPSHOTS if alone and os.path.isdir(expand_home(name) / SNAPSHOTS) else Path(name)  # noqa: PTH112
    if folder.name != SNAPSHOTS or (folder / MODEL_FILE).exists():
        return [spec]
    files = sorted((file.name for file in expand_home(folder).glob("*.safetensors")), key=lambda one: (len(one), one))
    return [f"{folder / file}{text.strip()[len(name) :]}" for file in files] or [spec]
