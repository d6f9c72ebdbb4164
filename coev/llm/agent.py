"""`llm`: a language model as an agent."""

import copy
import json
import logging
import threading
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from coev.agents.base import Agent, Usage, sample_actions
from coev.games.base import Game, View
from coev.games.words import legal_actions
from coev.llm.cache import digest
from coev.llm.client.requester import Answer, Requester
from coev.llm.options import LlmOptions
from coev.llm.prompts.narrators import TEMPLATES, narrator_for
from coev.llm.prompts.questions import move_question
from coev.support.arrays import Bools, Ints
from coev.support.files import append_line
from coev.support.templates import Template

_TRANSCRIPT_FORMAT = "coev-llm-transcript/1"
_COUNTS = ("moves", "forced", "cached", "fallbacks", "calls", "seconds")

_log = logging.getLogger(__name__)


class LlmAgent(Agent):
    """Where the model gives no usable answer, it plays a random legal move and counts a fallback."""

    name = "llm"
    on_reply: Callable[[dict[str, Any]], None] | None = None
    """Called once for each move. A fork starts with its parent's, and may be given its own."""

    def __init__(self, options: LlmOptions, game: Game) -> None:
        self.options = options
        self.narrator = narrator_for(game, options.describe)
        self._game = game
        self._template = Template(options.template or TEMPLATES / "move.txt")
        self.requester = Requester(options)
        if options.transcript:
            append_line(options.transcript, None)
        self._lock = threading.Lock()
        self._accounts: list[Usage] = [dict.fromkeys(_COUNTS, 0)]  # Its own, then those that it was forked from.

    @classmethod
    def from_options(cls, game: Game, options: Mapping[str, str]) -> Self:
        return cls(LlmOptions.parse(options, "llm"), game)

    def check(self, game: Game) -> None:
        if self.options.describe:
            self._plays_only(self._game, game)
        else:
            narrator_for(game, None)

    def fork(self) -> "LlmAgent":
        forked = copy.copy(self)
        forked._accounts = [dict.fromkeys(_COUNTS, 0), *self._accounts]
        return forked

    def usage(self) -> Usage:
        return dict(self._accounts[0])

    def identity(self) -> dict[str, Any]:
        """What makes it this player, wherever the model is served."""
        words = self.options.model_dump(include={"reasoning", "describe"})
        return self.requester.identity() | words | {"template": digest(self._template.source)[:16]}

    def identities(self) -> list[dict[str, Any]]:
        """The JSON to store beside its work, and then any that an earlier release stored for the same player."""
        return self.requester.with_former(self.identity())

    def sources(self) -> Any:
        """The model is known by its name, which is in the agent's own, so a run can resume on another server."""
        return self._template.source, getattr(self.narrator, "describe", None)

    def act(self, view: View) -> Ints:
        return self.label(view)[0]

    def label(self, view: View) -> tuple[Ints, Bools]:
        options, legal = self.options, legal_actions(view)
        scenes = {row: self.narrator.scene(view, row, moves) for row, moves in enumerate(legal) if len(moves) > 1}
        seeds = view.random_bits() % 2**31 if options.temperature else np.zeros(len(view), int)
        questions = {
            row: move_question(scene, self._template, options.reasoning, int(seeds[row]))
            for row, scene in scenes.items()
        }
        answers = dict(zip(questions, self.requester.ask(list(questions.values())), strict=True))

        actions = sample_actions(view, view.mask())  # A forced move is what any draw gives.
        meant = np.ones(len(view), bool)
        for row in range(len(view)):
            answer, prompt = answers.get(row, Answer(None)), {}
            if row in scenes:
                scene, question = scenes[row], questions[row]
                meant[row] = answer.choice is not None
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
                "forced": row not in scenes,
                "cached": answer.cached,
                "fallback": not meant[row],
                "error": answer.error,
                "calls": answer.calls,
                "seconds": answer.seconds,
                "reasoning": "",
            }
            self._report(reply | prompt)
        return actions, meant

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
