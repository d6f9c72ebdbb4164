"""Options, or a saved folder, to the agent of a model behind a server or of one in this process."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from coev.games.base import Game
from coev.llm.agent import LlmAgent
from coev.llm.options import LlmOptions
from coev.llm.prompts.narrators import narrator_for
from coev.llm.saved import LLM_FILE, options_of, read_saved
from coev.support.errors import CoevError
from coev.support.optional import require


class LlmMaker:
    @staticmethod
    def from_options(game: Game, options: Mapping[str, Any]) -> LlmAgent:
        """An adapter that coev trained brings the options with which it was trained."""
        given = LlmOptions.parse(options, "llm")
        if given.adapter and (given.adapter / LLM_FILE).is_file():
            return load_saved(given.adapter, game, options)
        return _load(given, game, None)


def load_saved(folder: Path, game: Game, changes: Mapping[str, Any]) -> LlmAgent:
    options = LlmOptions.parse(options_of(folder, changes), folder)
    if options.adapter:  # Perhaps another than the folder's own.
        folder = options.adapter
        if not (folder / LLM_FILE).is_file():
            return _load(options, game, None)
    saved = read_saved(folder)
    if saved.game != game.identity:
        raise CoevError(f"{folder}: trained on {saved.game}, so it cannot play {game.name}")
    if saved.words_version != (version := narrator_for(game, options.describe).version):
        raise CoevError(f"{folder}: trained on version {saved.words_version} of the game's words, and not {version}")
    return _load(options, game, saved.base_digest)


def _load(options: LlmOptions, game: Game, base_digest: str | None) -> LlmAgent:
    if options.api == "local":
        require("coev.llm.local.agent", "llm:api=local")
        from coev.llm.local.agent import LocalAgent
        from coev.llm.local.model import LocalModel

        return LocalAgent(options, game, lambda: LocalModel(options, base_digest))
    require("ollama", "the agent llm")
    from coev.llm.client.requester import Requester

    return LlmAgent(options, game, lambda: Requester(options))
