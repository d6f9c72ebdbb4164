"""OpenSpiel's games. A seat sees its information state where the game has one, and otherwise its observation."""

import random
import sys
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
from gymnasium import spaces

from coev.games.adapters.batch import EnvBatch
from coev.games.adapters.generators import lent
from coev.games.adapters.group import EnvMaker
from coev.games.adapters.single import Observation, SingleEnv
from coev.games.adapters.tree import MOST_NODES, GameTree, TreeBatch, estimate_nodes, list_tree
from coev.games.base import OVER, Batch
from coev.games.flat import FlatGame
from coev.games.layout import Layout
from coev.support.errors import CoevError, unknown
from coev.support.optional import require
from coev.support.references import Remade, resolved

PREFIX = "openspiel:"
_SMALL_NODES = 400_000  # Listing more would take longer than most grades do.
_MOVES_FOR_NAMES = 2000
_TELL_TOO_MUCH = ("go_fish",)  # A seat's string names the cards that its rival drew.


class OpenSpielGame(FlatGame):
    batch_size = 1024
    narrator = "coev.games.adapters.spiel_words:SpielNarrator"

    def __init__(
        self,
        rules: Any,
        make_rules: Callable[[], Any] | None = None,
        settings: dict[str, Any] | None = None,
        text: str | None = None,
    ) -> None:
        """`rules` is a `pyspiel.Game`, and `text` OpenSpiel's string for it if it came from one.

        `make_rules` makes another like it, from the user's `settings` if any.
        """
        pyspiel = require("pyspiel", "an OpenSpiel game")
        kind = rules.get_type()
        self._rules_class: Any = type(rules)
        name = "leduc" if kind.short_name == "leduc_poker" else PREFIX + kind.short_name
        defaults = kind.parameter_specification
        self._settings = {key: value for key, value in rules.get_parameters().items() if value != defaults.get(key)}
        self._settings |= settings or {}
        if kind.dynamics == pyspiel.GameType.Dynamics.MEAN_FIELD:
            raise CoevError(f"{name} cannot be played: it is a mean-field game, which has no seats")
        if kind.chance_mode == pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC:
            raise CoevError(f"{name} cannot be played: it draws its own chance events, so a deal cannot be repeated")
        if not (kind.provides_information_state_tensor or kind.provides_observation_tensor):
            raise CoevError(f"{name} cannot be played: it gives no tensor for a network to read")
        is_python = _is_python(rules)
        self._is_python = is_python or "python_" in str(rules)  # A compiled game may wrap one in Python.
        maker: Callable[[Any], Any] = self._rules_class if is_python else _load_rules
        self._make_rules = make_rules or partial(maker, rules.get_parameters() if is_python else str(rules))
        self._source, self.rules = rules, _turn_based(rules)
        recalls = kind.provides_information_state_tensor
        self._tensor = "information_state_tensor" if recalls else "observation_tensor"
        features = spaces.Box(-np.inf, np.inf, getattr(self.rules, f"{self._tensor}_shape")(), np.float32)
        super().__init__(name, rules.num_players(), Layout.masked(features, self.rules.num_distinct_actions()))
        self.is_zero_sum = kind.utility.name in ("ZERO_SUM", "CONSTANT_SUM")
        self.hides_information = kind.information.name != "PERFECT_INFORMATION" or self.rules is not rules
        has_strings = kind.provides_information_state_string or kind.provides_observation_string
        if not has_strings or kind.short_name in _TELL_TOO_MUCH:
            vars(self)["narrator"] = None
        self.text = None if self._is_python or "filename" in defaults else text

    @cached_property
    def nodes(self) -> float:
        """About how many its tree has, as far as that matters."""
        with lent():
            return estimate_nodes(self.rules)

    @property
    def is_small(self) -> bool:
        """Then it is played on its tree. A game in Python takes too long to list."""
        return not self._is_python and self.nodes <= _SMALL_NODES

    @cached_property
    def tree(self) -> GameTree | None:
        """None if it is too large."""
        if self.nodes > 1.5 * MOST_NODES:
            return None
        if self.text:
            return _shared_tree(self.text, self._tensor, self.is_small)
        with lent():
            return list_tree(self.rules, self._tensor, self.is_small)

    def _device_batch(self) -> Any:
        return resolved("coev.games.adapters.device_tree:DeviceTreeBatch") if self.is_small and self.tree else None

    def batch(self, size: int, workers: int = 0) -> Batch:
        if self.is_small and self.tree:
            return TreeBatch(self, self.tree, size)
        return EnvBatch(self, EnvMaker(self._env_maker(), is_python=self._is_python), size, workers)

    def action_name(self, action: int) -> str:
        return " or ".join(self._action_strings.get(action, ())) or super().action_name(action)

    def tell(self, history: Sequence[int]) -> tuple[str, dict[int, str]]:
        """Where nothing is hidden it gives the observation, since the information state is then a list of numbers."""
        kind, state = self.rules.get_type(), self.rules.new_initial_state()
        for action in history:
            state.apply_action(action)
        seat, recalls = state.current_player(), kind.provides_information_state_string
        if kind.provides_observation_string and not (recalls and self.hides_information):
            known = state.observation_string(seat)
        else:
            known = state.information_state_string(seat)
        moves = {action: state.action_to_string(seat, action) for action in state.legal_actions()}
        return f"You are player {seat}.\n{known.strip(chr(10))}", moves

    def describe_rules(self) -> dict[str, Any]:
        return self._settings

    def sources(self) -> Any:
        return self._rules_class

    @cached_property
    def _action_strings(self) -> dict[int, dict[str, None]]:
        with lent():
            return _action_strings(self._env_maker()())

    def _env_maker(self) -> Callable[[], "_SpielEnv"]:
        """With rules of its own: a Python game writes every observation to one tensor, so threads cannot share it."""
        return partial(_SpielEnv, Remade(self._make_rules), self._tensor, self.layout)


def is_openspiel(made: Any) -> bool:
    return isinstance(made, getattr(sys.modules.get("pyspiel"), "Game", ()))


def load_openspiel(text: str) -> OpenSpielGame:
    """`text` is one of OpenSpiel's own game strings, such as `kuhn_poker(players=3)`."""
    rules = _load_rules(text)
    try:
        # A worker has not run the code that registered a user's own game, so it is sent the class.
        return OpenSpielGame(rules, None if _is_python(rules) else partial(_load_rules, text), text=text)
    except require("pyspiel", text).SpielError as error:
        raise CoevError(f"{PREFIX}{text}: {_in_one_line(error)}") from None


@lru_cache(4)
def _shared_tree(text: str, tensor: str, for_play: bool) -> GameTree | None:
    """A run loads its game many times."""
    return list_tree(_turn_based(_load_rules(text)), tensor, for_play)


def _load_rules(text: str) -> Any:
    pyspiel = require("pyspiel", f"the game {text}")
    name = text.partition("(")[0]
    if name not in pyspiel.registered_names() or "python_" in text:
        require("open_spiel.python.games", f"the game {text}")  # They register themselves.
    kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
    if name not in kinds:
        raise unknown("OpenSpiel game", name, kinds)
    try:
        return pyspiel.load_game(text)
    except (pyspiel.SpielError, LookupError, ValueError, RuntimeError) as error:
        parameters = ", ".join(kinds[name].parameter_specification)
        remedy = f"; give its parameters ({parameters}) as in {PREFIX}{name}(key=value)" if parameters else ""
        raise CoevError(f"{PREFIX}{text} cannot be loaded ({_in_one_line(error)}){remedy}") from None


def _in_one_line(error: Exception) -> str:
    return f"{' '.join(str(error).split()):.200}"


def _is_python(rules: Any) -> bool:
    return type(rules).__module__.partition(".")[0] != "pyspiel"


def _turn_based(rules: Any) -> Any:
    pyspiel = require("pyspiel", "an OpenSpiel game")
    simultaneous = rules.get_type().dynamics == pyspiel.GameType.Dynamics.SIMULTANEOUS
    return pyspiel.convert_to_turn_based(rules) if simultaneous else rules


def _action_strings(env: "_SpielEnv") -> dict[int, dict[str, None]]:
    """Each action's strings in some random games: one, or one a seat. Empty if they depend on the position too."""
    strings: dict[tuple[int, int], str] = {}
    chooser = random.Random(0)
    env.mover = OVER
    for move in range(_MOVES_FOR_NAMES):
        if env.mover == OVER:
            env.reset(move)
            continue
        for action in env.state.legal_actions():
            string = env.state.action_to_string(env.mover, action)
            if strings.setdefault((env.mover, action), string) != string:
                return {}
        env.step(chooser.choice(env.state.legal_actions()))
    by_action: dict[int, dict[str, None]] = {}
    for (_, action), string in sorted(strings.items()):
        by_action.setdefault(action, {})[string] = None
    return by_action


class _SpielEnv(SingleEnv):
    def __init__(self, source: Remade, tensor: str, layout: Layout) -> None:
        self._source = source  # The turn-based form of a Python game does not keep that game alive.
        self._rules = _turn_based(source.value)
        self._tensor = tensor
        self._layout = layout
        self.cut_short = [False] * self._rules.num_players()

    def reset(self, seed: int) -> None:
        self._rng = random.Random(seed)
        self.state, self._history = self._rules.new_initial_state(), list[int]()
        self._find_mover()

    def step(self, action: int) -> None:
        self._history.append(action)
        self.state.apply_action(action)
        self._find_mover()

    def observe(self, seat: int) -> Observation:
        features = np.array(getattr(self.state, self._tensor)(seat), np.float32)
        mask = np.zeros(self._layout.num_actions, bool)
        if seat == self.mover:
            mask[self.state.legal_actions()] = True
        return Observation(features, mask, None, self._history[:])

    def _find_mover(self) -> None:
        state = self.state
        while state.is_chance_node():
            self._history += self._rng.choices(*zip(*state.chance_outcomes(), strict=True))
            state.apply_action(self._history[-1])
        self.mover = OVER if state.is_terminal() else state.current_player()
        self.returns = state.returns()
