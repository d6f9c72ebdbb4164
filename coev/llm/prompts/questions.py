"""A multiple-choice question for a model, and the reading of its reply."""

import dataclasses
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from coev.games.words import Scene
from coev.llm.cache import digest
from coev.llm.prompts.choices import fitting_choices
from coev.support.templates import Template

# It lets a string hold a raw newline, and gives an object as its pairs, so that a field given twice is seen twice.
_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=tuple)
SEEDS = 2**31  # How many there are.


class UnusableReply(Exception):
    """The model answered, but not with exactly one of the choices."""


class Reply(NamedTuple):
    content: str
    thinking: str
    cut_short: bool


@dataclass(frozen=True)
class Answer:
    choice: str | None  # None if every try failed.
    reasoning: str = ""
    error: str | None = None
    cached: bool = False  # From the cache, or from the same question in flight.
    calls: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class Question:
    is_chat: ClassVar[bool] = True

    system: str
    user: str
    field: str  # Of the reply, which holds the choice.
    choices: tuple[str, ...]
    reasoning: int  # The most characters of it.
    seed: int = 0
    spellings: Mapping[str, str] = dataclasses.field(default_factory=dict, compare=False)  # Other words for choices.

    def identity(self) -> dict[str, Any]:
        """All of it that the model is sent."""
        return {part.name: getattr(self, part.name) for part in dataclasses.fields(self) if part.compare}

    def unseeded(self) -> Self:
        return dataclasses.replace(self, seed=0) if self.seed else self

    def allows(self, choice: Any) -> bool:
        return choice in self.choices

    def text(self) -> str:
        return "\n\n".join(message["content"] for message in self.messages())

    def reply_with(self, choice: str) -> str:
        """What a model writes to give `choice` with no reasoning."""
        return json.dumps({self.field: choice}, ensure_ascii=False)

    def messages(self) -> list[dict[str, str]]:
        return [
            {"role": role, "content": text} for role, text in (("system", self.system), ("user", self.user)) if text
        ]

    def reminder(self) -> dict[str, str]:
        """The message that follows an unusable reply."""
        return {"role": "user", "content": f'Reply in JSON alone. "{self.field}" is one of: {", ".join(self.choices)}'}

    def schema(self) -> dict[str, Any]:
        """A model writes the fields in this order, so it reasons before it chooses."""
        fields: dict[str, Any] = (
            {"reasoning": {"type": "string", "maxLength": self.reasoning}} if self.reasoning else {}
        )
        fields[self.field] = {"type": "string", "enum": list(self.choices)}
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}

    def read(self, reply: Reply) -> tuple[str, str]:
        """The choice and the reasoning.

        Some servers hold a model to no schema, so the JSON may follow `<think>` tags, sit in a code fence, come as
        the thinking itself with no content, or give way to the bare choice.
        """
        if reply.cut_short:
            raise UnusableReply("the reply was cut short; raise max_tokens, or the context if that is full")
        content = reply.content.rpartition("</think>")[2].strip()
        text = content or reply.thinking
        if not (answers := self._answers(text)):
            if len(bare := self._fitting(content)) == 1:
                return bare[0], ""
            raise UnusableReply(f'the reply has no JSON with a "{self.field}": {text[:80]!r}')
        said, reasoning = answers[-1]
        if not (fits := self._fitting(said)):
            raise UnusableReply(f"the reply chose {str(said)[:80]!r}, which was not offered")
        if content:  # Thinking may hold drafts, but an answer may not.
            fits = sorted({choice for said, _ in answers for choice in self._fitting(said)})
        if len(fits) > 1:
            raise UnusableReply(f"the reply could mean {fits[0]!r} or {fits[1]!r}")
        return fits[0], reasoning

    def _answers(self, text: str) -> list[tuple[Any, str]]:
        """Each value that a JSON object in `text` gives the field, with that object's reasoning."""
        answers = []
        for brace in re.finditer(r'\{\s*"', text):
            with suppress(ValueError, RecursionError):
                pairs = [(name.casefold(), value) for name, value in _DECODER.raw_decode(text, brace.start())[0]]
                reasoning = str(dict(pairs).get("reasoning") or "").strip()
                answers += [(value, reasoning) for name, value in pairs if name == self.field]
        return answers

    def _fitting(self, said: Any) -> list[str]:
        if type(said) not in (str, int, float):
            return []
        words = said if isinstance(said, str) else str(said).removesuffix(".0")
        return fitting_choices(words, self.choices, self.spellings)


class CompactQuestion(Question):
    """Plain text for a model to continue with its choice, in quotes."""

    is_chat = False

    def reply_with(self, choice: str) -> str:
        return json.dumps(choice, ensure_ascii=False)

    def reminder(self) -> dict[str, str]:
        return {"role": "user", "content": f"Reply with one of: {', '.join(map(self.reply_with, self.choices))}"}

    def schema(self) -> dict[str, Any]:
        return {"type": "string", "enum": list(self.choices)}


class OpenQuestion(Question):
    """It has no choices. The answer is any text, of at most `reasoning` characters."""

    def allows(self, choice: Any) -> bool:
        return isinstance(choice, str)

    def reminder(self) -> dict[str, str]:
        return {"role": "user", "content": f'Reply in JSON alone, with your text in "{self.field}".'}

    def schema(self) -> dict[str, Any]:
        fields = {self.field: {"type": "string", "maxLength": self.reasoning}}
        return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}

    def _fitting(self, said: Any) -> list[str]:
        return [said.strip()[: self.reasoning]] if isinstance(said, str) and said.strip() else []


def compact_question(scene: Scene, seed: int = 0) -> Question:
    text = f"{scene.facts['rules']}\n{scene.facts['position']}"
    return CompactQuestion("", text, "move", tuple(scene.moves), 0, seed, scene.spellings)


def move_question(scene: Scene, template: Template, reasoning: int, seed: int = 0) -> Question:
    """Models favour the first move listed. The order is shuffled by the prompt itself, so the cache still works."""
    facts = scene.facts | {"reasoning": reasoning}
    salt = digest(template.text(facts | {"moves": sorted(scene.moves)}))
    moves = sorted(scene.moves, key=lambda words: digest(salt, words))
    system, user = template.messages(facts | {"moves": moves})
    return Question(system, user, "move", tuple(moves), reasoning, seed, scene.spellings)
