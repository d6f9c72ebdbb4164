"""A multiple-choice question for a model, and the reading of its reply."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from coev.games.words import Scene
from coev.llm.cache import digest
from coev.support.templates import Template


class UnusableReply(Exception):
    """The model answered, but with none of the choices."""


class Reply(NamedTuple):
    content: str
    thinking: str
    cut_short: bool


@dataclass(frozen=True)
class Question:
    system: str
    user: str
    field: str  # Of the reply, which holds the choice.
    choices: tuple[str, ...]
    reasoning: int  # The most characters of it.
    seed: int = 0

    def messages(self) -> list[dict[str, str]]:
        return [
            {"role": role, "content": text} for role, text in (("system", self.system), ("user", self.user)) if text
        ]

    def schema(self) -> dict[str, Any]:
        """A model writes the fields in this order, so it reasons before it chooses."""
        fields: dict[str, Any] = (
            {"reasoning": {"type": "string", "maxLength": self.reasoning}} if self.reasoning else {}
        )
        fields[self.field] = {"type": "string", "enum": list(self.choices)}
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}

    def read(self, reply: Reply) -> tuple[str, str]:
        """The choice and the reasoning.

        Some servers hold thinking models to no schema, so the JSON may follow `<think>` tags, sit in a code
        fence, or come as the thinking itself with no content.
        """
        if reply.cut_short:
            raise UnusableReply("the reply was cut short; raise max_tokens")
        text = reply.content.rpartition("</think>")[2].strip() or reply.thinking
        for start in reversed([brace.start() for brace in re.finditer(r'\{\s*"', text)]):
            with suppress(ValueError, RecursionError):
                found = json.JSONDecoder().raw_decode(text, start)[0]
                if self.field in found:
                    return self._choice(str(found[self.field])), str(found.get("reasoning", "")).strip()
        raise UnusableReply(f'the reply has no JSON with a "{self.field}": {text[:80]!r}')

    def _choice(self, said: str) -> str:
        alike = [choice for choice in self.choices if choice.casefold() == said.strip().casefold()]
        if said not in self.choices and len(alike) != 1:
            raise UnusableReply(f"the reply chose {said[:80]!r}, which was not offered")
        return said if said in self.choices else alike[0]


def move_question(scene: Scene, template: Template, reasoning: int, seed: int = 0) -> Question:
    """Models favour the first move listed. The order is shuffled by the prompt itself, so the cache still works."""
    facts = scene.facts | {"reasoning": reasoning}
    salt = digest(template.text(facts | {"moves": sorted(scene.moves)}))
    moves = sorted(scene.moves, key=lambda words: digest(salt, words))
    return Question(*template.messages(facts | {"moves": moves}), "move", tuple(moves), reasoning, seed)
