"""The settings of a search. They stand apart from it so that reading a spec loads none of its kernels."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from coev.support.settings import AnyCase, Count, NonNegative, Positive, Settings, overlay

_Name = Annotated[str, Field(min_length=1)]
_PUBLISHED = {"policy": "random", "goal": "return", "belief": "uniform"}
_MASTERMIND = {"policy": "prior", "prior": "ace", "value": "ace", "infer": True, "evidence": 1.0}


class SearchOptions(Settings):
    kind: Annotated[Literal["ismcts", "flat"], AnyCase] = "ismcts"
    """`flat` is the published search: no tree, and every legal move tried on every deal. It sets other defaults."""
    rollouts: Annotated[Count, Field(le=1_000_000)] | None = None
    """Imagined deals for each candidate move. 120, unless `seconds` is given."""
    seconds: Annotated[Positive, Field(le=3600)] | None = None
    """Time for each move. Such a search cannot be repeated exactly."""
    policy: Annotated[Literal["greedy", "random", "prior"], AnyCase] = "greedy"
    """How imagined hands are played on: by gold's rule, at random but going out when that is legal, or by the
    `prior` network in both seats, which needs no tree."""
    turns: Annotated[Count, Field(le=100)] = 2
    """With `policy=prior` and a `value`: the searcher's turn, counting from its next, at which a hand is judged."""
    goal: Annotated[Literal["win", "return"], AnyCase] | None = None
    """What to maximise. By default wins under RLCard's rules, and points under the standard ones."""
    belief: _Name = "learned"
    """`learned`, `uniform` or a belief file."""
    prior: _Name | None = None
    """A network that says which moves to try first."""
    value: _Name | None = None
    """A network whose critic judges the tree's leaves, in place of rollouts."""
    infer: bool = False
    """Imagine hands by how likely the `prior` network would be to have played them as the rival did."""
    evidence: NonNegative | None = None
    """Keep to the prior's likeliest move, unless another beats it by this many standard errors."""

    @classmethod
    def _with_defaults(cls, table: dict[str, Any]) -> dict[str, Any]:
        kind = str(table.get("kind", cls.model_fields["kind"].default)).strip().lower()
        budget = {"rollouts": 120} if table.get("seconds") is None else {}
        return overlay(budget | (_PUBLISHED if kind == "flat" else {}), table)

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if self.rollouts is None and self.seconds is None:
            raise ValueError("a search needs a budget: rollouts, seconds or both")
        if self.kind == "flat" and self.prior:
            raise ValueError("flat search tries every move alike, so it takes no prior; use ismcts")
        if self.policy == "prior" and not self.prior:
            raise ValueError("policy=prior plays on with the prior network, so name one: prior=ace")
        if self.infer and not self.prior:
            raise ValueError("infer asks the prior network how the rival would play, so name one: prior=ace")
        if "turns" in self.model_fields_set and not (self.policy == "prior" and self.value):
            raise ValueError("turns goes with policy=prior and a value network")
        return self


class MastermindOptions(SearchOptions):
    """Ace's likely moves, each played on by ace and judged by its critic. Gold's rule has no part in it."""

    @classmethod
    def _with_defaults(cls, table: dict[str, Any]) -> dict[str, Any]:
        budget = {"rollouts": 400} if table.get("seconds") is None else {}
        return overlay(budget | _MASTERMIND, table)


class IsmctsOptions(SearchOptions):
    kind: Annotated[Literal["ismcts"], AnyCase] = "ismcts"


class FlatOptions(SearchOptions):
    kind: Annotated[Literal["flat"], AnyCase] = "flat"


class OracleOptions(SearchOptions):
    @classmethod
    def _with_defaults(cls, table: dict[str, Any]) -> dict[str, Any]:
        if given := {"belief", "infer"} & table.keys():
            raise ValueError(f"the oracle sees the cards, so it takes no {min(given)}")
        return super()._with_defaults(table)
