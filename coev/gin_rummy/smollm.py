"""`smollm`: SmolLM2-135M with the adapter that `llm/coevolution/gin.toml` trains."""

from collections.abc import Mapping

from coev.agents.base import Agent
from coev.games.base import Game
from coev.gin_rummy.game import SHIPPED
from coev.llm.loading import load_saved

FOLDER = SHIPPED / "gin" / "smollm"


class Smollm:
    @staticmethod
    def from_options(game: Game, options: Mapping[str, str]) -> Agent:
        return load_saved(FOLDER, game, options)
