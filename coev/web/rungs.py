"""The ladder's rungs, and the file that holds how strong each was measured to be."""

import hashlib
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from coev.agents.base import Agent
from coev.arena.evaluation import Evaluation
from coev.games.base import Game
from coev.gin_rummy.benchmark.cards import weights_digest
from coev.gin_rummy.smollm import Smollm
from coev.llm.saved import ADAPTER_WEIGHTS
from coev.roster.loading import load_agent
from coev.support.optional import LOCAL_MODULES
from coev.web.novice import Novice

STRENGTHS_FILE = Path(__file__).parent / "static" / "strengths.json"
YARDSTICK = "gold"
# What ranks the ladder. Under the standard rules a strong player gives up small hands to win large ones.
MEASURES = {"gin-standard": "points_per_hand", "gin": "win_rate"}


class Rung(NamedTuple):
    title: str
    about: str
    network: str | None = None  # The shipped weights that its strength rests on.
    is_llm: bool = False  # Then it plays only `gin`, and needs the extra `local`.
    slips: float | None = None  # Then it is a novice, which only the web game knows.

    def load(self, name: str, game: Game) -> Agent:
        return load_agent(name, game) if self.slips is None else Novice(name, self.slips)

    def plays(self, game: str) -> bool:
        return not self.is_llm or (game == "gin" and all(map(find_spec, LOCAL_MODULES)))

    def weights_digest(self, game: Game) -> str | None:
        if self.is_llm:
            return hashlib.sha256((Smollm.folder / ADAPTER_WEIGHTS).read_bytes()).hexdigest()[:16]
        return None if self.network is None else weights_digest(self.network, game)


# But for the novices, by the name that `load_agent` knows.
RUNGS = {
    "random": Rung("Rookie", "Plays any legal move, each as likely as the next."),
    "beginner": Rung("Beginner", "Keeps its melds, and is careless with the rest.", slips=0.9),
    "casual": Rung("Casual", "Plays half of its moves with care.", slips=0.5),
    "regular": Rung("Regular", "Plays soundly, with a slip now and then.", slips=0.2),
    "gold": Rung("Gold", "Sheds for the least deadwood, and knocks at once."),
    "champion": Rung("Self-Play Champion", "A network that learned by playing itself.", "champion"),
    "smollm": Rung("Pocket LLM", "A small language model. Its first move may download 270 MB.", is_llm=True),
    "tactician": Rung("League Tactician", "A network trained in a league of its past selves.", "tactician"),
    "ace": Rung("Ace", "The strongest network, and your coach.", "ace"),
    "mastermind": Rung("Search Mastermind", "Ace, thinking ahead. It only guesses your cards.", "ace"),
    "oracle": Rung("Oracle", "The boss cheats: it sees your hand and the stock."),
}


class Strength(BaseModel):
    evaluation: Evaluation
    weights: str | None
    command: str
    provenance: dict[str, Any]


class Strengths(BaseModel):
    format: Literal["coev-ladder/1"] = "coev-ladder/1"
    games: dict[str, dict[str, Strength]] = {}  # By rule set, then by rung.
