"""What is stored of a table and its hands. A change to any of these needs a new version of the store."""

from typing import Literal, TypeAlias

from pydantic import BaseModel

from coev.web.rules import Rules

Grade: TypeAlias = Literal["fine", "inaccuracy", "mistake", "blunder"]


class Deal(BaseModel, frozen=True):
    seed: int  # It gave the deck and the dealer, and fixes the agents' random choices.
    deck: list[int]
    dealer: int
    scores: tuple[int, int]  # Before the hand.


class Decision(BaseModel, frozen=True):
    action: int
    reasoning: str | None = None  # It names hidden cards.


class HandRecord(BaseModel):
    deal: Deal
    decisions: list[Decision]


class Result(BaseModel):
    """A line of the score sheet."""

    ending: str
    knocker: int | None
    winner: int | None
    points: int  # With the bonus, and times the stake.
    bonus: int
    stake: int
    returns: list[float]
    seed: int


class Player(BaseModel, frozen=True):
    """An agent, as it was called when it sat down. A later server may not have it."""

    id: str
    title: str
    sees_everything: bool


class TableRecord(BaseModel):
    id: str
    rules: Rules
    agents: tuple[Player | None, Player | None]  # A person sits where there is none.
    browsers: list[str]  # By seat: the one that opened it, and then any that joined.
    step: int = 0  # Counts changes. A request names the step that it answers, so it cannot land twice or late.
    hand_number: int = 1
    scores: list[int] = [0, 0]  # Points in a match; otherwise hands won.
    ready: list[int] = []  # The seats that have asked for the next hand.
    begun: bool = False  # Whether a person has moved.
    given_up_by: int | None = None
    rematch: str | None = None  # The table that one of two people has opened to follow this one.
    finished: bool = False
    winner: int | None = None

    @property
    def given_up(self) -> bool:
        return self.given_up_by is not None

    @property
    def in_play(self) -> bool:
        return not (self.finished or self.given_up)

    @property
    def watched(self) -> bool:
        return all(self.agents)

    @property
    def for_two(self) -> bool:
        return not any(self.agents)

    @property
    def awaits_friend(self) -> bool:
        return self.for_two and len(self.browsers) < 2


class Verdict(BaseModel):
    """On one choice. The loss is in points, or where there are none, in percentage points of winning the hand."""

    move: int  # Its place in the hand.
    played: int
    best: int
    loss: float = 0.0
    margin: float = 0.0  # Half the width of the loss's 95% interval.
    grade: Grade = "fine"
    reasons: list[str] = []  # A card is its id in square brackets.


class Analysis(BaseModel):
    """Of one hand, for one seat."""

    course: list[float]  # The hand's worth before each move and after the last, where 0 is its worth before the deal.
    verdicts: list[Verdict]

    @property
    def loss(self) -> float:
        return sum(verdict.loss for verdict in self.verdicts)
