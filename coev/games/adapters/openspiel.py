"""OpenSpiel's games. A seat sees its information state where the game has one, and otherwise its observation."""

import random
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from coev.games.adapters.batch import TableBatch
from coev.games.adapters.table import Sight, Table
from coev.games.adapters.tree import GameTree, TreeBatch
from coev.games.base import OVER, Batch
from coev.games.flat import FlatGame
from coev.games.layout import Layout
from coev.support.errors import CoevError, unknown
from coev.support.optional import require

PREFIX = "openspiel:"
_SMALL = {"leduc": "leduc_poker", f"{PREFIX}kuhn_poker": "kuhn_poker"}  # Their whole trees are listed.


class OpenSpielGame(FlatGame):
    batch_size = 1024

    def __init__(self, rules: Any) -> None:
        """`rules` is a `pyspiel.Game`."""
        pyspiel = require("pyspiel", "an OpenSpiel game")
        kind, self._rules_class = rules.get_type(), type(rules)
        name = "leduc" if kind.short_name == "leduc_poker" else PREFIX + kind.short_name
        defaults = kind.parameter_specification
        self._settings = {key: value for key, value in rules.get_parameters().items() if value != defaults.get(key)}
        if kind.dynamics == pyspiel.GameType.Dynamics.MEAN_FIELD:
            raise CoevError(f"{name} cannot be played: it is a mean-field game, which has no seats")
        if kind.chance_mode == pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC:
            raise CoevError(f"{name} cannot be played: it rolls its own dice, so a deal cannot be repeated")
        if not (kind.provides_information_state_tensor or kind.provides_observation_tensor):
            raise CoevError(f"{name} cannot be played: it gives no tensor for a network to read")
        if kind.dynamics == pyspiel.GameType.Dynamics.SIMULTANEOUS:
            rules = pyspiel.convert_to_turn_based(rules)
        self.rules = rules
        recalls = kind.provides_information_state_tensor
        self._tensor = "information_state_tensor" if recalls else "observation_tensor"
        features = spaces.Box(-np.inf, np.inf, getattr(rules, f"{self._tensor}_shape")(), np.float32)
        super().__init__(name, rules.num_players(), Layout.masked(features, rules.num_distinct_actions()))
        self.tree = GameTree.of(_SMALL[name]) if name in _SMALL and not self._settings else None

    def batch(self, size: int, workers: int = 0) -> Batch:
        if self.tree:
            return TreeBatch(self, self.tree, size)
        return TableBatch(self, partial(_SpielTable, self.rules, self._tensor, self.layout), size, workers)

    def describe_rules(self) -> dict[str, Any]:
        return self._settings

    def sources(self) -> Any:
        return self._rules_class


def load_openspiel(text: str) -> OpenSpielGame:
    """`text` is one of OpenSpiel's own game strings, such as `kuhn_poker(players=3)`."""
    pyspiel = require("pyspiel", f"the game {text}")
    name = text.partition("(")[0]
    if name not in pyspiel.registered_names():
        raise unknown("OpenSpiel game", name, pyspiel.registered_names())
    try:
        return OpenSpielGame(pyspiel.load_game(text))
    except pyspiel.SpielError as error:
        raise CoevError(f"{PREFIX}{text}: {' '.join(str(error).split()):.200}") from None


class _SpielTable(Table):
    def __init__(self, rules: Any, tensor: str, layout: Layout) -> None:
        self._rules = rules
        self._tensor = tensor
        self._layout = layout
        self.cut_short = [False] * rules.num_players()

    def reset(self, seed: int) -> None:
        self._rng = random.Random(seed)
        self._state = self._rules.new_initial_state()
        self._find_mover()

    def step(self, action: int) -> None:
        self._state.apply_action(action)
        self._find_mover()

    def look(self, seat: int) -> Sight:
        features = np.array(getattr(self._state, self._tensor)(seat), np.float32)
        mask = np.zeros(self._layout.num_actions, bool)
        if seat == self.mover:
            mask[self._state.legal_actions()] = True
        return Sight(features, mask, None)

    def _find_mover(self) -> None:
        state = self._state
        while state.is_chance_node():
            state.apply_action(*self._rng.choices(*zip(*state.chance_outcomes(), strict=True)))
        self.mover = OVER if state.is_terminal() else state.current_player()
        self.returns = state.returns()
