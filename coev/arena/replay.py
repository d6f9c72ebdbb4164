"""One game, move by move, with what each seat saw and how likely its moves were."""

from contextlib import suppress
from textwrap import indent
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from coev.agents.base import Agent, Usage, take_turn
from coev.arena.evaluation import describe_usage
from coev.games.base import DRAW, LOSS, OVER, WIN, Game, View
from coev.games.teams import batch_of_seats, batch_of_sides, num_sides
from coev.games.words import Narrator, legal_actions, own_narrator
from coev.support.arrays import Floats, Ints
from coev.support.errors import CoevError
from coev.support.seeds import Stream, choice_keys, deal_seeds
from coev.support.threads import torch_threads

_MOST_SHOWN = 5  # Of a move's alternatives, in text.
_MOST_NUMBERS = 60  # Of an observation that its game has no words for.


class Move(BaseModel):
    seat: int
    agent: str
    position: str  # As that seat saw it.
    action: int
    legal: dict[int, str]  # With their names.
    probabilities: list[float] | None  # By action. A network's are its own, even if it then plays the likeliest.


class Replay(BaseModel):
    format: Literal["coev-replay/1"] = "coev-replay/1"
    game: str
    rules: dict[str, Any]
    seed: int
    agents: list[str]  # By seat, as are the returns and outcomes.
    moves: list[Move]
    returns: list[float]
    outcomes: list[int]
    truncated: bool
    llm: dict[str, Usage] = {}

    def text(self) -> str:
        lines = [f"{self.game}, seed {self.seed}"]
        for number, move in enumerate(self.moves, start=1):
            lines += ["", f"{number}. Seat {move.seat}, {move.agent}, sees:", indent(move.position, "     ")]
            lines.append(f"   and plays: {move.legal[move.action]}")
            if (shares := move.probabilities) and len(move.legal) > 1:
                ranked = sorted(move.legal, key=lambda action: -shares[action])
                shown = [action for place, action in enumerate(ranked) if place < _MOST_SHOWN and shares[action] > 0]
                shown += [move.action] * (move.action not in shown)
                lines.append("   probabilities: " + "; ".join(f"{move.legal[one]} {shares[one]:.1%}" for one in shown))
        lines += ["", "Cut short by a limit."] if self.truncated else [""]
        verbs = {WIN: "wins", DRAW: "draws", LOSS: "loses"}
        for seat, (name, outcome, paid) in enumerate(zip(self.agents, self.outcomes, self.returns, strict=True)):
            lines.append(f"Seat {seat}, {name}, {verbs[outcome]} with a return of {paid:+g}.")
        lines += [describe_usage(name, usage) for name, usage in self.llm.items()]
        return "\n".join(lines)


def replay(game: Game, agent: Agent, opponent: Agent, seed: int) -> Replay:
    """The first game of the grade with that seed, in which `agent` has the first seat or team."""
    row, moves, narrator = np.zeros(1, np.int64), list[Move](), own_narrator(game)
    players = [_Narrated(one.fork(), narrator, moves) for one in (agent, *[opponent] * (num_sides(game) - 1))]
    with batch_of_sides(game, 1) as batch, torch_threads(1):
        batch.reset(row, deal_seeds(Stream.GRADING, seed, row), choice_keys(Stream.GRADING, seed, row))
        while batch.mover[0] != OVER:
            take_turn(players[batch.mover[0]], batch, row)
        teams = game.teams or [[seat] for seat in range(game.num_seats)]
        sides = [next(side for side, team in enumerate(teams) if seat in team) for seat in range(game.num_seats)]
        return Replay(
            game=game.name,
            rules=game.describe_rules(),
            seed=seed,
            agents=[players[side].name for side in sides],
            moves=moves,
            returns=batch_of_seats(batch).returns[0].tolist(),
            outcomes=batch.outcomes[0, sides].tolist(),
            truncated=bool(batch.truncated[0]),
            llm={f"{one.name} (side {side})": one.usage() for side, one in enumerate(players) if one.usage()},
        )


class _Narrated(Agent):
    """Plays as `agent`, and notes each move."""

    def __init__(self, agent: Agent, narrator: Narrator | None, moves: list[Move]) -> None:
        self.name, self.sees_everything = agent.name, agent.sees_everything
        self._agent, self._narrator, self._moves = agent, narrator, moves

    def usage(self) -> Usage:
        return self._agent.usage()

    def act(self, view: View) -> Ints:
        probabilities, [legal] = None, legal_actions(view)
        with suppress(CoevError):  # Not every agent can say.
            probabilities = getattr(self._agent, "probabilities", self._agent.policy)(view)[0].tolist()
        if self._narrator:
            scene = self._narrator.scene(view, 0, legal, canonical=False)
            position, names = scene.facts["position"], {action: words for words, action in scene.moves.items()}
        else:
            position, names = _numbers(view.observation()[0]), {}
        if view.scores is not None:
            position = "Score: {} to {}, in a match to {}\n".format(*view.scores[0]) + position
        names = {action: names.get(action) or view.game.action_name(action) for action in legal}
        actions, seat = self._agent.act(view), int(view.seats[0])
        if np.shape(actions) == (1,) and actions[0] in legal:  # Any other answer is about to be refused.
            played = {"action": int(actions[0]), "legal": names, "probabilities": probabilities}
            self._moves.append(Move(seat=seat, agent=self.name, position=position, **played))
        return actions


def _numbers(observation: Floats) -> str:
    binary = np.isin(observation, (0, 1)).all()
    numbers = np.flatnonzero(observation) if binary else observation
    listed = " ".join(f"{number:g}" for number in numbers[:_MOST_NUMBERS]) + " ..." * (len(numbers) > _MOST_NUMBERS)
    return f"an observation with ones at: {listed or 'none'}" if binary else f"the observation {listed}"
