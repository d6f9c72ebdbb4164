"""Names, specs and paths to agents."""

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from coev.agents.base import Agent
from coev.agents.cfr import CfrOptions, cfr_agent
from coev.agents.function import FunctionAgent
from coev.agents.uniform import RandomAgent
from coev.classics.mcts import MctsAgent, MctsOptions
from coev.classics.minimax import MinimaxAgent
from coev.games.base import Game
from coev.games.registry import GameSpec, load_game
from coev.gin_rummy.experts.gold import GoldAgent, GoldOptions
from coev.gin_rummy.experts.simple import SimpleAgent
from coev.gin_rummy.search.options import FlatOptions, IsmctsOptions, MastermindOptions, OracleOptions, SearchOptions
from coev.llm.options import LlmOptions, llm_agent
from coev.support.errors import CoevError, unknown
from coev.support.references import is_reference, resolve
from coev.support.settings import Settings, split_spec

AgentSpec: TypeAlias = str | os.PathLike[str] | Agent | Callable[[Any], int]

MODEL_FILE = "model.safetensors"  # The agent of a run folder.
_SHIPPED = Path(__file__).parents[1] / "gin_rummy" / "shipped"
_LABELS = {"hunter": " (trained against gold)"}


class NetworkOptions(Settings):
    sample: bool = False


def _searcher(options: SearchOptions, game: Game) -> Agent:
    from coev.gin_rummy.search.loading import build_searcher  # Brings in kernels that other agents do without.

    return build_searcher(options, game, load_agent)


# Each name, with its options and how to build it from them for a game.
_BUILT_IN: dict[str, tuple[type[Settings], Callable[[Any, Game], Agent]]] = {
    "llm": (LlmOptions, llm_agent),
    "random": (Settings, lambda options, game: RandomAgent()),
    "mastermind": (MastermindOptions, _searcher),
    "ismcts": (IsmctsOptions, _searcher),
    "flat": (FlatOptions, _searcher),
    "oracle": (OracleOptions, _searcher),
    "gold": (GoldOptions, lambda options, game: GoldAgent(options)),
    "simple": (Settings, lambda options, game: SimpleAgent()),
    "minimax": (Settings, lambda options, game: MinimaxAgent()),
    "mcts": (MctsOptions, lambda options, game: MctsAgent(options)),
    "cfr": (CfrOptions, cfr_agent),
}


def shipped_agents(game: Game) -> dict[str, Path]:
    """The networks that come with coev for `game`."""
    files = sorted(_SHIPPED.glob("*/*.safetensors"))
    return {path.stem: path for path in files if path.parent.name == game.identity}


def earlier_editions(spec: object, game: Game) -> list[Agent]:
    """What `spec` stood for in earlier releases, newest first, if it names a shipped network that has been replaced."""
    name, options = split_spec(spec) if isinstance(spec, str) else ("", {})
    if name.lower() not in shipped_agents(game):
        return []
    files = sorted((_SHIPPED / game.identity / "earlier").glob(f"{name.lower()}.*.safetensors"), reverse=True)
    return [_load_network(path, game, _label(str(spec), name), options) for path in files]


def _label(spec: str, name: str) -> str:
    """What results call a built-in or shipped agent."""
    return name.lower() + spec.strip()[len(name) :] + _LABELS.get(name.lower(), "")


def load_agent(spec: AgentSpec, game: GameSpec = "gin") -> Agent:
    """The agent that `spec` names, checked to be able to play `game`.

    `spec` is a name with any options (`gold:knock_threshold=5`), a run folder, a checkpoint file, or a
    function from one observation to an action, which text names as `module:function` or `file.py:function`.
    A name wins over a folder of that name: write `./gold`.
    """
    rules = load_game(game)
    if isinstance(spec, Agent):
        agent = spec
    elif isinstance(spec, os.PathLike):
        agent = _load_network(Path(spec), rules, str(spec), {})
    elif isinstance(spec, str):
        agent = _from_text(spec, rules)
    elif callable(spec):
        agent = FunctionAgent(spec)
    else:
        raise CoevError(f"an agent is a name, a path or a function of one observation, not {spec!r}")
    agent.check(rules)
    return agent


def _from_text(spec: str, game: Game) -> Agent:
    # Folders that sweeps make can have "=" and ":" in their names.
    name, options = (spec, {}) if os.path.exists(spec) else split_spec(spec)  # noqa: PTH110 (Path's can raise)
    word, shipped = name.lower(), shipped_agents(game)
    label = _label(spec, name)
    if word in _BUILT_IN:
        settings, build = _BUILT_IN[word]
        agent = build(settings.parse(options, word), game)
        agent.name = label
        return agent
    if word in shipped:
        return _load_network(shipped[word], game, label, options)
    if is_reference(name) and not os.path.exists(name):  # noqa: PTH110
        return _from_reference(name, options, [*_BUILT_IN, *shipped])
    if os.sep in name or Path(name).suffix or (name and Path(name).exists()):
        return _load_network(Path(name), game, spec, options)
    if any(path.stem == word for path in _SHIPPED.glob("*/*.safetensors")):
        raise CoevError(f"no {word} is shipped for {game.name}; train one, and give its run folder")
    raise unknown("agent", name, [*_BUILT_IN, *shipped])


def _from_reference(reference: str, options: dict[str, str], names: list[str]) -> Agent:
    home, _, word = reference.rpartition(":")
    if home.lower() in names:
        raise CoevError(f'{reference}: write each option as key=value; found "{word}"')
    if options:
        raise CoevError(f'{reference}: a function takes no options; found "{", ".join(options)}"')
    function = resolve(reference)
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise CoevError(f"{reference}: an agent is a function of one observation, and this is not") from None
    return FunctionAgent(function)


def _load_network(path: Path, game: Game, label: str, options: dict[str, str]) -> Agent:
    sample = NetworkOptions.parse(options, label).sample
    path = path.expanduser()
    if not path.exists():
        raise CoevError(f"{path}: no such run folder or checkpoint")
    if path.is_dir():
        if not (path / MODEL_FILE).exists():
            raise CoevError(f"{path}: holds no {MODEL_FILE}, so it is not the folder of a finished run")
        path /= MODEL_FILE
    from coev.agents.checkpoint import load_checkpoint  # Brings in torch, which other agents do without.

    return load_checkpoint(path, game, label, sample)
