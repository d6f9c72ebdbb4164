"""The public benchmark: fixed deals against fixed opponents. A change to any of it takes a new PROTOCOL."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from pydantic import BaseModel

from coev.arena.evaluation import Evaluation
from coev.games.registry import load_game
from coev.roster.grading import evaluate
from coev.roster.loading import AgentSpec, load_agent
from coev.support.errors import CoevError, unknown

PROTOCOL = 1
_SEED = 700_001  # Of grading deals. No recipe, checkpoint or search setting of ours was chosen on them.


class Event(NamedTuple):
    game: str
    opponent: str
    games: int
    match_to: int | None = None

    @property
    def title(self) -> str:
        return f"{self.game}: {f'matches to {self.match_to}' if self.match_to else 'hands'} against {self.opponent}"


EVENTS = (
    Event("gin", "gold", 100_000),
    Event("gin", "simple", 100_000),
    Event("gin-standard", "gold", 12_000, match_to=100),
    Event("gin-standard", "simple", 12_000, match_to=100),
)
GAMES = tuple(dict.fromkeys(event.game for event in EVENTS))


class Scorecard(BaseModel):
    format: Literal["coev-benchmark/1"] = "coev-benchmark/1"
    protocol: int = PROTOCOL
    share: float  # Of each event's deals. Only at 1 is this the protocol's own result.
    grades: dict[str, Evaluation] = {}  # By the event's title.
    not_played: dict[str, str] = {}  # Why, for each rule set that the agent cannot play.


def run_benchmark(
    agent: AgentSpec,
    game: str | None = None,
    share: float = 1.0,
    threads: int = 1,
    on_grade: Callable[[Event, Evaluation], None] = lambda event, grade: None,
) -> Scorecard:
    """Play every event of `game`, or of all rule sets that the agent can play, on the first `share` of its deals."""
    if not 0 < share <= 1:
        raise CoevError(f"the share of the deals must be above 0 and at most 1, not {share}")
    if game is not None and game.strip().lower() not in GAMES:
        raise unknown("game of the benchmark", game, GAMES)
    scorecard = Scorecard(share=share)
    for name in GAMES if game is None else [game.strip().lower()]:
        try:
            player = load_agent(agent, load_game(name))
        except CoevError as error:
            scorecard.not_played[name] = str(error)
            continue
        if player.sees_everything:
            raise CoevError(f"{player.name} cannot enter: the benchmark is for agents that see only their own cards")
        for event in (event for event in EVENTS if event.game == name):
            games = max(round(event.games * share), 1)
            grade = evaluate(player, event.opponent, name, games, _SEED, threads=threads, match_to=event.match_to)
            scorecard.grades[event.title] = grade
            on_grade(event, grade)
    if not scorecard.grades:
        raise CoevError(next(iter(scorecard.not_played.values())))
    return scorecard
