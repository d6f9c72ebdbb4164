"""The lines that a referee and a program exchange. docs/programs.md describes them."""

import json
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from coev.games.base import Game
from coev.support.arrays import Bools, Floats
from coev.support.errors import CoevError

VERSION = 1


class Match(NamedTuple):
    score: int
    rival_score: int
    target: int


def describe_game(game: Game) -> list[str]:
    """Its name, and a word for each rule. A match's target is not among them, since each `new` line gives it."""
    rules = {name: value for name, value in game.describe_rules().items() if name != "match_to"}
    values = (value if isinstance(value, str) else json.dumps(value, separators=(",", ":")) for value in rules.values())
    return [quote(word, safe=":=,()[]/") for word in (game.identity, *map("{}={}".format, rules, values))]


def new_line(number: int, seat: int, seed: int, match: Match | None) -> str:
    return f"new {number} seat {seat} seed {seed}" + (" scores {} {} target {}".format(*match) if match else "")


def read_new(words: list[str]) -> tuple[int, int, Match | None]:
    """The seat, the seed and any match, from the words after the game's number."""
    match words:
        case ["seat", seat, "seed", seed]:
            return whole(seat), whole(seed), None
        case ["seat", seat, "seed", seed, "scores", score, rival_score, "target", target]:
            return whole(seat), whole(seed), Match(whole(score), whole(rival_score), whole(target))
    raise CoevError("expected: new GAME seat N seed N, and in a match also: scores OWN RIVAL target N")


def turn_line(number: int, observation: Floats, mask: Bools) -> str:
    numbers = " ".join([f"{value:.9g}" for value in observation.tolist()])  # Nine digits hold any float32.
    return f"turn {number} legal {' '.join(map(str, np.flatnonzero(mask).tolist()))} observation {numbers}"


def read_turn(words: list[str], game: Game) -> tuple[Floats, Bools]:
    """The observation and the mask, from the words after the game's number."""
    if words[:1] != ["legal"] or "observation" not in words:
        raise CoevError("expected: turn GAME legal ACTION... observation NUMBER...")
    split = words.index("observation")
    legal, numbers = list(map(whole, words[1:split])), words[split + 1 :]
    if not legal or max(legal) >= game.num_actions:
        raise CoevError(f"a turn needs one or more legal actions, from 0 to {game.num_actions - 1}")
    try:
        observation = np.array(numbers, np.float32)
    except ValueError as error:
        raise CoevError(f"observation: {error}") from None
    if len(observation) != game.observation_size or not np.isfinite(observation).all():
        raise CoevError(
            f"an observation of {game.name} is {game.observation_size} finite numbers; found {len(numbers)}"
        )
    return observation, np.isin(np.arange(game.num_actions), legal)


def whole(word: str) -> int:
    if not (word.isascii() and word.isdigit() and len(word) <= 18):
        raise CoevError(f'expected a whole number of up to 18 digits, not "{word:.30}"')
    return int(word)
