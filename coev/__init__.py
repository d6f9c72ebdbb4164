"""Train game-playing agents against a rising curriculum of opponents, and grade them honestly.

The public interface is the names here, and those in the `__all__` of `coev.bench`, `coev.results`, `coev.stats` and
`coev.envs.gin_rummy`. The rest is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from coev.agents.base import Agent as Agent
    from coev.arena.conformance import check_game as check_game
    from coev.arena.evaluation import Evaluation as Evaluation
    from coev.coevolution.lesson import Lesson as Lesson
    from coev.coevolution.record import Coevolution as Coevolution
    from coev.coevolution.rounds import coevolve as coevolve
    from coev.curriculum.pool import Snapshot as Snapshot
    from coev.games.arrays import ArrayGame as ArrayGame
    from coev.games.base import OVER as OVER
    from coev.games.base import Batch as Batch
    from coev.games.base import Game as Game
    from coev.games.base import Observer as Observer
    from coev.games.base import Pretrained as Pretrained
    from coev.games.base import View as View
    from coev.games.encoders import Encoded as Encoded
    from coev.games.encoders import Encoder as Encoder
    from coev.games.registry import load_game as load_game
    from coev.games.words import Narrator as Narrator
    from coev.games.words import Scene as Scene
    from coev.populations.cross_play import Tournament as Tournament
    from coev.populations.tournaments import tournament as tournament
    from coev.roster.export import to_torch as to_torch
    from coev.roster.grading import evaluate as evaluate
    from coev.roster.loading import load_agent as load_agent
    from coev.roster.player import Player as Player
    from coev.roster.player import make_player as make_player
    from coev.support.errors import CoevError as CoevError
    from coev.support.errors import IllegalActionError as IllegalActionError
    from coev.training.config import CoevConfig as CoevConfig
    from coev.training.exploitation import Exploitability as Exploitability
    from coev.training.exploitation import exploit as exploit
    from coev.training.extra_loss import Minibatch as Minibatch
    from coev.training.gym_env import make_vec_env as make_vec_env
    from coev.training.result import TrainResult as TrainResult
    from coev.training.run import Update as Update
    from coev.training.trainer import train as train

# Imported on first use: torch and numba take seconds to load, and `coev --help` needs neither.
_HOMES = {
    "Agent": "coev.agents.base",
    "ArrayGame": "coev.games.arrays",
    "Batch": "coev.games.base",
    "CoevConfig": "coev.training.config",
    "CoevError": "coev.support.errors",
    "Coevolution": "coev.coevolution.record",
    "Encoded": "coev.games.encoders",
    "Encoder": "coev.games.encoders",
    "Evaluation": "coev.arena.evaluation",
    "Exploitability": "coev.training.exploitation",
    "Game": "coev.games.base",
    "IllegalActionError": "coev.support.errors",
    "Lesson": "coev.coevolution.lesson",
    "Minibatch": "coev.training.extra_loss",
    "Narrator": "coev.games.words",
    "OVER": "coev.games.base",
    "Observer": "coev.games.base",
    "Player": "coev.roster.player",
    "Pretrained": "coev.games.base",
    "Scene": "coev.games.words",
    "Snapshot": "coev.curriculum.pool",
    "Tournament": "coev.populations.cross_play",
    "TrainResult": "coev.training.result",
    "Update": "coev.training.run",
    "View": "coev.games.base",
    "check_game": "coev.arena.conformance",
    "coevolve": "coev.coevolution.rounds",
    "evaluate": "coev.roster.grading",
    "exploit": "coev.training.exploitation",
    "load_agent": "coev.roster.loading",
    "load_game": "coev.games.registry",
    "make_player": "coev.roster.player",
    "make_vec_env": "coev.training.gym_env",
    "to_torch": "coev.roster.export",
    "tournament": "coev.populations.tournaments",
    "train": "coev.training.trainer",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("coev")
    if name not in _HOMES:
        raise AttributeError(f"module 'coev' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
