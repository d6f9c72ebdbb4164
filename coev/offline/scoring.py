"""Has a language model score how alike two positions are, in the format that `coev embed` learns from."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from coev.agents.base import Agent
from coev.games.words import legal_actions
from coev.llm.cache import digest
from coev.llm.prompts.narrators import TEMPLATES
from coev.llm.prompts.questions import Question
from coev.offline.collection import as_llm
from coev.offline.dataset import Dataset
from coev.offline.embeddings import PAIRS_FORMAT
from coev.offline.settings import RecordedGames
from coev.support.arrays import Ints
from coev.support.errors import CoevError
from coev.support.files import append_line, read_text, write_atomically
from coev.support.settings import Seed, Settings, UserPath
from coev.support.templates import Template

_TOP_SCORE = 10
_SCORES = tuple(str(score) for score in range(_TOP_SCORE + 1))


class ScoringSettings(Settings):
    pairs: RecordedGames
    template: UserPath | None = None
    seed: Seed = 0


def score_pairs(agent: Agent, dataset: Dataset, settings: ScoringSettings, out: Path) -> tuple[int, int]:
    """Adds the pairs that `out` lacks. Gives how many it then holds, and how many got no score."""
    if out.suffix.lower() != ".jsonl":
        raise CoevError(f"{out}: `coev embed` knows pairs by the ending .jsonl")
    llm, template = as_llm(agent), Template(settings.template or TEMPLATES / "pair.txt")
    options = llm.options
    actions = dataset.columns["action"].tolist()
    plan, *former = (digest(model, template.source, settings.seed, actions)[:16] for model in llm.identities())
    done = _resume(out, plan, former) if out.exists() else set()
    append_line(out, None)

    def question(rows: Ints) -> Question:
        view = dataset.view(rows)
        # Not in canonical form, or two positions a move apart could look nothing alike.
        a, b = (llm.narrator.scene(view, row, legal, False).facts for row, legal in enumerate(legal_actions(view)))
        facts = {"rules": a["rules"], "a": a["position"], "b": b["position"], "reasoning": options.reasoning}
        return Question(*template.messages(facts), "score", _SCORES, options.reasoning)

    wanted, at_once = [number for number in range(settings.pairs) if number not in done], 4 * options.concurrency
    for start in range(0, len(wanted), at_once):
        pairs = {number: _pair(dataset, settings.seed, number) for number in wanted[start : start + at_once]}
        answers = llm.requester.ask([question(rows) for rows in pairs.values()])
        for (number, rows), answer in zip(pairs.items(), answers, strict=True):
            if answer.choice is not None:
                a, b = dataset.view(rows).observation().tolist()
                label = {"score": int(answer.choice) / _TOP_SCORE, "labelled_by_model": options.model}
                line = {"format": PAIRS_FORMAT, "number": number, "plan": plan, **label, "a": a, "b": b}
                append_line(out, _compact(line))
                done.add(number)
    return len(done), len(set(wanted) - done)


def _pair(dataset: Dataset, seed: int, number: int) -> Ints:
    """Every other pair is from one game, since two positions picked at random are seldom alike."""
    random, episodes = np.random.default_rng([seed, number]), dataset.columns["episode"]
    first = random.integers(len(dataset))
    start, end = np.searchsorted(episodes, [episodes[first], episodes[first] + 1]) if number % 2 else (0, len(dataset))
    return np.array([first, start + (first - start + random.integers(1, max(2, end - start))) % (end - start)])


def _compact(pair: dict[str, Any]) -> str:
    return json.dumps(pair, separators=(",", ":"))


def _resume(path: Path, plan: str, former: list[str]) -> set[int]:
    """The numbers of the pairs in `path`. Pairs under a `former` name of the plan are given its present one."""
    pairs = []
    for place, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            try:
                pair = json.loads(line)
            except ValueError:
                raise CoevError(f"{path}, line {place}: damaged; delete the line, and it is scored again") from None
            if not isinstance(pair, dict) or pair.get("plan") not in (plan, *former):
                raise CoevError(f"{path} holds pairs of another model, dataset, template or seed; choose another file")
            pairs.append(pair)
    if any(pair["plan"] != plan for pair in pairs):
        try:
            write_atomically(path, "".join(f"{_compact(pair | {'plan': plan})}\n" for pair in pairs))
        except OSError as error:
            raise CoevError(f"{path}: cannot be written ({error.strerror})") from None
    return {pair["number"] for pair in pairs}
