"""`smollm`: SmolLM2-135M with the adapter that `llm/coevolution/gin.toml` trains."""

from collections.abc import Mapping

from coev.agents.base import Agent
from coev.games.base import Game
from coev.gin_rummy.game import SHIPPED
from coev.llm.loading import load_saved


class Smollm:
    folder = SHIPPED / "gin" / "smollm"

    @classmethod
    def from_options(cls, game: Game, options: Mapping[str, str]) -> Agent:
        return load_saved(cls.folder, game, options)
