"""Learning in words: the model reads its costliest mistakes, and rewrites the playbook in its own prompt."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from coev.arena.contest import ContestSettings, contest
from coev.coevolution.improvers.base import BuiltInImprover
from coev.coevolution.improvers.mistakes import costliest_mistakes
from coev.coevolution.lesson import Lesson
from coev.llm.options import LlmOptions
from coev.llm.prompts.questions import SEEDS, OpenQuestion
from coev.support.errors import CoevError
from coev.support.seeds import Stream
from coev.support.settings import Count
from coev.support.templates import Template
from coev.training.config import CoevConfig

_Games = Annotated[Count, Field(le=10_000)]


class Words(BuiltInImprover):
    games: _Games = 20
    """From which the mistakes come."""
    mistakes: Annotated[Count, Field(le=100)] = 6
    length: Annotated[Count, Field(le=1500)] = 600
    """The most characters of the playbook."""
    trial_games: _Games = 100
    """That the old playbook and the new one each play, on the same fresh deals."""

    def check(self, llm: LlmOptions, config: CoevConfig) -> None:
        if llm.api == "local":
            raise CoevError("words is for a model behind a server, since api=local writes no text")
        if llm.prompt == "compact":
            raise CoevError("words needs a model that follows instructions, so give it prompt=full")
        if config.network.kind == "lstm":
            raise CoevError("words needs a network whose critic has no memory, so not an lstm")

    def __call__(self, lesson: Lesson) -> dict[str, Any]:
        llm = lesson.llm
        rules, mistakes = costliest_mistakes(lesson, self.games, self.mistakes)
        report: dict[str, Any] = {"mistakes": [one._asdict() for one in mistakes], "rewrite": None, "kept": False}
        if mistakes:
            facts = {"rules": rules, "playbook": llm.playbook, "mistakes": mistakes, "length": self.length}
            messages = Template(Path(__file__).parents[1] / "templates" / "playbook.txt").messages(facts)
            [answer] = llm.requester.ask([OpenQuestion(*messages, "playbook", (), self.length, lesson.seed % SEEDS)])
            report |= {"rewrite": answer.choice, "error": answer.error}
        if report["rewrite"] not in (None, llm.playbook):
            lesson.report("the new playbook is on trial")
            rival, deals = llm.fork(), ContestSettings(games=self.trial_games, seed=lesson.seed)
            rival.playbook = report["rewrite"]
            old, new = (contest(lesson.game, one, lesson.network, deals, Stream.SELECTION) for one in (llm, rival))
            score = "win_margin" if old.score == "win_rate" else "mean_return"
            report |= {"score": score, "old": getattr(old, score), "new": getattr(new, score), "games": old.games}
            if report["new"] > report["old"]:
                llm.playbook, report["kept"] = rival.playbook, True
        return report | {"playbook": llm.playbook, "llm": llm.usage()}
