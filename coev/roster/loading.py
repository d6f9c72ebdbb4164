"""Names, specs and paths to agents."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from coev.agents.base import Agent, BySeat
from coev.agents.function import FunctionAgent
from coev.agents.mixture import Mixture
from coev.agents.program import is_command, load_program
from coev.games.base import Game, Pretrained
from coev.games.registry import GameSpec, built_in_games, load_game
from coev.llm.saved import LLM_FILE
from coev.roster import mixtures
from coev.support.errors import CoevError, NeedsModuleError, unknown
from coev.support.files import expand_home
from coev.support.fingerprints import name_of, note_initial_state
from coev.support.references import is_reference, resolve, resolved
from coev.support.settings import Settings, split_spec, split_unless_path

AgentSpec: TypeAlias = (
    str | os.PathLike[str] | Agent | type[Agent] | Callable[[Any], Any] | Sequence[Any] | Mapping[Any, float]
)

MODEL_FILE = "model.safetensors"  # The agent of a run folder.
SNAPSHOTS = "snapshots"  # A folder within it.
_FOR_ANY_GAME = {
    "random": "coev.agents.uniform:RandomAgent",
    "llm": "coev.llm.loading:LlmMaker",
    "cfr": "coev.agents.cfr:CfrAgent",
}


class NetworkOptions(Settings):
    sample: bool | None = None
    network: Any = None
    compiled: bool = True


def load_agent(spec: AgentSpec, game: GameSpec = "gin", *, network: Any = None) -> Agent:
    """The agent that `spec` names, checked to be able to play `game`. Loading it once saves time.

    Args:
        spec: A name with any options (`gold:knock_threshold=5`), a run folder or a checkpoint file. Or an `Agent`, a
            subclass of it, or a function from one observation to an action, which text names as `module:Name` or
            `file.py:Name`. Or a list with an agent for each seat. Or a mixture, from which one agent is drawn for
            each game: a dict of agents and their weights, or `mix:3*ace+gold`. Or `cmd:PROGRAM ARGUMENTS`,
            a program that speaks the line protocol. A name wins over a folder, so write `./gold`.
        game: As for `load_game`.
        network: For a checkpoint of your own `torch.nn.Module`, its class. `RUN:network=file.py:Class` says the same.
    """
    rules = load_game(game)
    options = {} if network is None else {"network": network}
    if isinstance(spec, os.PathLike):
        agent = _load_file(Path(spec), rules, str(spec), options)
    elif isinstance(spec, str):
        agent = _from_text(spec, rules, options)
    elif isinstance(spec, Mapping):
        agent = _mixture(spec.items(), rules, None, options)
    elif options:
        raise CoevError("`network` goes with a run folder or a checkpoint")
    elif isinstance(spec, list | tuple):
        agent = BySeat([load_agent(one, rules) for one in spec])
    elif isinstance(spec, Agent) or callable(spec):
        agent = _from_object(spec, name_of(spec), rules, {})
    else:
        raise CoevError(f"an agent is a name, a path or a function of one observation, not {spec!r}")
    agent.check(rules)
    return agent


def shipped_agents(game: Game) -> dict[str, Path]:
    """The networks that come with `game`."""
    return {name: expert.path for name, expert in game.experts.items() if isinstance(expert, Pretrained)}


def earlier_editions(spec: object, game: Game) -> list[Agent]:
    """What `spec` stood for in earlier releases, newest first, if it names a shipped network that has been replaced."""
    name, options = split_spec(spec) if isinstance(spec, str) and not is_command(spec) else ("", {})
    if not isinstance(expert := game.experts.get(name.lower()), Pretrained):
        return []
    return [_load_file(path, game, _label(str(spec), name, expert), options) for path in expert.earlier]


def _label(spec: str, name: str, expert: Any) -> str:
    """What results call an agent that has a name."""
    return f"{name.lower()}{spec.strip()[len(name) :]} {expert.label if isinstance(expert, Pretrained) else ''}".strip()


def _from_text(spec: str, game: Game, more_options: dict[str, Any]) -> Agent:
    if spec.strip().lower().startswith(mixtures.PREFIX):
        return _mixture(mixtures.parse_mixture(spec), game, spec.strip(), more_options)
    if is_command(spec):
        if more_options:
            raise CoevError("`network` goes with a run folder or a checkpoint")
        return load_program(spec, game)
    name, options = split_unless_path(spec)
    word, options = name.lower(), options | more_options
    # Another game's expert may suit this one, as it does the same game from PettingZoo. If not, it says why.
    others = {name: expert for other in built_in_games().values() for name, expert in other.experts.items()}
    named = {name: expert for name, expert in others.items() if not isinstance(expert, Pretrained)}
    named |= _FOR_ANY_GAME | {name.lower(): expert for name, expert in game.experts.items()}
    if isinstance(expert := named.get(word), Pretrained):
        return _load_file(expert.path, game, _label(spec, name, expert), options)
    if expert is not None:
        agent = _from_object(resolved(expert), word, game, options)
        agent.name = _label(spec, name, expert)
        return agent
    if is_reference(name) and not os.path.exists(name):  # noqa: PTH110 (Path's can raise)
        home, _, word = name.rpartition(":")
        if home.lower() in named:
            raise CoevError(f'{name}: write each option as key=value; found "{word}"')
        return _from_object(resolve(name), name, game, options)
    if os.sep in name or Path(name).suffix or (name and Path(name).exists()):
        return _load_file(Path(name), game, spec, options)
    if word in others:
        raise CoevError(f"no {word} is shipped for {game.name}; train one, and give its run folder")
    raise unknown("agent", name, named)


def _from_object(found: Any, label: str, game: Game, options: dict[str, str]) -> Agent:
    if not (isinstance(found, Agent) and type(found).__module__.startswith("coev.")):
        note_initial_state(found)
    if hasattr(found, "from_options") and not isinstance(found, Agent):
        return found.from_options(game, options)
    if options:
        raise CoevError(f'{label}: a function takes no options; found "{", ".join(options)}"')
    if isinstance(found, Agent):
        return found
    try:
        inspect.signature(found).bind(None)
    except TypeError:
        raise CoevError(f"{label}: an agent is a function of one observation, and this is not") from None
    except ValueError:  # Some built-in functions have no signature to check.
        pass
    return FunctionAgent(found)


def _mixture(members: Iterable[tuple[Any, float]], game: Game, label: str | None, options: dict[str, Any]) -> Agent:
    """A `network` in `options` goes to the checkpoints that need one, and the other options to all of a file's."""
    from_file = {name: value for name, value in options.items() if name != "network"}

    def load(spec: Any) -> Agent:
        try:
            return _load_file(spec, game, str(spec), from_file) if isinstance(spec, Path) else load_agent(spec, game)
        except NeedsModuleError:
            if "network" not in options:
                raise
            return _from_text(str(spec), game, options)

    pairs = list(members)
    return Mixture([load(spec) for spec, _ in pairs], [weight for _, weight in pairs], label)


def _load_file(path: Path, game: Game, label: str, options: dict[str, Any]) -> Agent:
    path = expand_home(path)
    if os.path.isfile(path / LLM_FILE):  # noqa: PTH113 (Path's can raise)
        from coev.llm.loading import load_saved

        agent = load_saved(path, game, options)
        agent.name = label
        return agent
    settings = NetworkOptions.parse(options, label)
    if not path.exists():
        raise CoevError(f"{path}: no such run folder or checkpoint")
    if (file := path / mixtures.MIXTURE_FILE).is_file() or (file := path).suffix == ".json":
        return _mixture(mixtures.read_mixture(file), game, label, options)
    if path.is_dir():
        if not (path / MODEL_FILE).exists():
            raise CoevError(f"{path}: holds no {MODEL_FILE}, so it is not the folder of a finished run")
        path /= MODEL_FILE
    from coev.agents.checkpoint import load_checkpoint  # Brings in torch, which other agents do without.
    from coev.networks.compiled.switch import compiled_passes

    with compiled_passes(settings.compiled):
        return load_checkpoint(path, game, label, settings.sample, settings.network)
