"""A card for each agent that comes with coev: how it was made, and how it does in the benchmark."""

import hashlib
from typing import Any, Literal

from pydantic import BaseModel

from coev.arena.evaluation import Evaluation
from coev.games.base import Game
from coev.gin_rummy.game import SHIPPED
from coev.roster.loading import shipped_agents
from coev.support.stored import read_stored

CARDS_FILE = SHIPPED / "cards.json"


class TrainingSummary(BaseModel):
    recipe: str
    starts_from: str | None
    steps: int
    core_minutes: float
    opponents: dict[str, int]  # The games against each.
    weights: str  # Their digest.
    kilobytes: int


class Card(BaseModel):
    name: str  # As results show it, with any label.
    about: str
    training: TrainingSummary | None
    move_ms: float  # The median, asked for one move at a time through `make_player`.
    grades: dict[str, Evaluation]  # By the title of the benchmark's event.
    provenance: dict[str, Any]


class Cards(BaseModel):
    format: Literal["coev-cards/1"] = "coev-cards/1"
    protocol: int
    games: dict[str, dict[str, Card]] = {}  # By rule set, then by the name that `load_agent` knows.


def read_cards() -> Cards:
    return read_stored(CARDS_FILE, Cards)


def weights_digest(name: str, game: Game) -> str:
    return hashlib.sha256(shipped_agents(game)[name].read_bytes()).hexdigest()[:16]
