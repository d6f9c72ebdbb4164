"""`llm`: a language model as an agent."""

import copy
import json
import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from coev.agents.base import Agent, Usage, sample_actions
from coev.games.base import Game, View
from coev.games.words import Scene, legal_actions
from coev.llm.cache import digest
from coev.llm.options import LlmOptions
from coev.llm.prompts.narrators import TEMPLATES, narrator_for
from coev.llm.prompts.questions import SEEDS, Answer, Question, compact_question, move_question
from coev.llm.saved import LLM_FILE, STORED_OPTIONS, TEXT_FILES, SavedLlm
from coev.support.arrays import Bools, Ints
from coev.support.errors import CoevError
from coev.support.files import append_line, make_folder, read_text, write_atomically, write_json
from coev.support.templates import Template

_TRANSCRIPT_FORMAT = "coev-llm-transcript/1"
_COUNTS = ("moves", "forced", "cached", "fallbacks", "calls", "seconds")

_log = logging.getLogger(__name__)


class Model(Protocol):
    """Behind a server, or in this process."""

    def ask(self, questions: Sequence[Question]) -> list[Answer]: ...

    def identity(self) -> dict[str, Any]: ...

    def with_former(self, identity: dict[str, Any]) -> list[dict[str, Any]]: ...


class Asked(NamedTuple):
    scene: Scene
    question: Question

    def actions(self) -> list[int]:
        """What each of the question's choices plays."""
        return [self.scene.moves[choice] for choice in self.question.choices]


class LlmAgent(Agent):
    """Where the model gives no usable answer, it plays a random legal move and counts a fallback."""

    name = "llm"
    on_reply: Callable[[dict[str, Any]], None] | None = None
    """Called once for each move. A fork starts with its parent's, and may be given its own."""
    _falls_back = True  # Against a person it does not, and an answer that cannot be used is an error.
    playbook: str
    """Text that follows the rules in every prompt."""

    def __init__(self, options: LlmOptions, game: Game, connect: Callable[[], Model]) -> None:
        self.options = options
        self.narrator = narrator_for(game, options.describe)
        self.playbook = read_text(options.playbook).strip() if options.playbook else ""
        self._game = game
        self._template = Template(options.template or TEMPLATES / "move.txt")
        self.requester = connect()
        if options.transcript:
            append_line(options.transcript, None)
        self._lock = threading.Lock()
        self._accounts: list[Usage] = [dict.fromkeys(_COUNTS, 0)]  # Its own, then those that it was forked from.

    def check(self, game: Game) -> None:
        if self.options.describe:
            self._plays_only(self._game, game)
        else:
            narrator_for(game, None)

    def fork(self) -> Self:
        forked = copy.copy(self)
        forked._accounts = [dict.fromkeys(_COUNTS, 0), *self._accounts]
        return forked

    def usage(self) -> Usage:
        return dict(self._accounts[0])

    def identity(self) -> dict[str, Any]:
        """What makes it this player, wherever the model is served."""
        words = self.options.model_dump(include={"reasoning", "describe"}) | self._further_words()
        return self.requester.identity() | words | {"template": digest(self._template.source)[:16]}

    def identities(self) -> list[dict[str, Any]]:
        """The JSON to store beside its work, and then any that an earlier release stored for the same player."""
        return self.requester.with_former(self.identity())

    def sources(self) -> Any:
        """The model is known by its name, which is in the agent's own, so a run can resume on another server."""
        return self._template.source, getattr(self.narrator, "describe", None), *self._further_words().values()

    def save(self, folder: Path, training: Mapping[str, Any]) -> None:
        """`folder` then names this agent. `training` says how it came about."""
        make_folder(folder)
        texts = {"playbook": self.playbook, "template": self._template.source if self.options.template else ""}
        for name in filter(texts.get, texts):
            write_atomically(folder / TEXT_FILES[name], texts[name])
        saved = SavedLlm(
            game=self._game.identity,
            words_version=self.narrator.version,
            options=self.options.model_dump(mode="json", include=STORED_OPTIONS, exclude_none=True),
            describe=self.options.describe,
            base_digest=self._save_adapter(folder),
            training=dict(training),
        )
        write_json(folder / LLM_FILE, saved.model_dump(mode="json"))  # Last, since it marks the folder as whole.

    def questions(self, view: View) -> dict[int, Asked]:
        """By row. A forced move has none."""
        options, is_compact, asked = self.options, self.options.prompt == "compact", {}
        seeds = view.random_bits() % SEEDS if options.temperature else np.zeros(len(view), int)
        for row, legal in enumerate(legal_actions(view)):
            if len(legal) > 1:
                seed = int(seeds[row])
                scene = (self.narrator.compact if is_compact else self.narrator.scene)(view, row, legal)
                told = self._with_playbook(scene)
                if is_compact:
                    asked[row] = Asked(scene, compact_question(told, seed))
                else:
                    asked[row] = Asked(scene, move_question(told, self._template, options.reasoning, seed))
        return asked

    def act(self, view: View) -> Ints:
        return self.label(view)[0]

    def label(self, view: View) -> tuple[Ints, Bools]:
        asked = self.questions(view)
        answers = dict(zip(asked, self.requester.ask([one.question for one in asked.values()]), strict=True))

        actions = sample_actions(view, view.mask())  # A forced move is what any draw gives.
        meant = np.ones(len(view), bool)
        for row in range(len(view)):
            answer, prompt = answers.get(row, Answer(None)), {}
            if row in asked:
                scene, question = asked[row]
                meant[row] = answer.choice is not None
                if not (meant[row] or self._falls_back):
                    raise CoevError(f"llm: {self.options.model} gave no usable answer: {answer.error}")
                actions[row] = actions[row] if answer.choice is None else scene.moves[answer.choice]
                prompt = {
                    "reasoning": scene.restore(answer.reasoning),
                    "prompt": question.messages(),
                    "listed": list(question.choices),
                    "choice": answer.choice,
                    **scene.logged,
                }
            reply = {
                "game": f"{int(view.keys[row]):016x}",
                "move": int(view.moves[row]),
                "action": int(actions[row]),
                "forced": row not in asked,
                "cached": answer.cached,
                "fallback": not meant[row],
                "error": answer.error,
                "calls": answer.calls,
                "seconds": answer.seconds,
                "reasoning": "",
            }
            self._report(reply | prompt)
        return actions, meant

    def _with_playbook(self, scene: Scene) -> Scene:
        if not self.playbook:
            return scene
        return replace(scene, facts=scene.facts | {"rules": f"{scene.facts['rules']}\nYour playbook:\n{self.playbook}"})

    def _further_words(self) -> dict[str, str]:
        """Empty for the plain full prompt, so that what was stored for that stays valid."""
        compact = {"prompt": f"compact {self.narrator.version}"} if self.options.prompt == "compact" else {}
        return compact | ({"playbook": digest(self.playbook)[:16]} if self.playbook else {})

    def _save_adapter(self, folder: Path) -> str | None:
        """Gives the digest of the model beneath it, if there is one."""
        return None

    def _report(self, reply: dict[str, Any]) -> None:
        counts = reply | {"moves": 1, "fallbacks": reply["fallback"]}
        with self._lock:
            for account in self._accounts:
                for name in _COUNTS:
                    account[name] += counts[name]
            # Not every caller gets a result in which to find the count.
            if reply["fallback"] and (so_far := int(self._accounts[-1]["fallbacks"])).bit_count() == 1:
                _log.warning("llm: played a random move (%d so far), because %s", so_far, reply["error"])
            if self.options.transcript:
                line = {"format": _TRANSCRIPT_FORMAT, "model": self.options.model} | reply
                append_line(self.options.transcript, json.dumps(line))
        if self.on_reply:
            self.on_reply(reply)
