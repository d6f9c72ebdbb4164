"""The program's side of the line protocol, with which one of our agents sits in anybody's referee."""

from collections.abc import Callable, Iterable

from coev.agents.base import Agent
from coev.agents.protocol import VERSION, describe_game, read_new, read_turn, whole
from coev.games.base import Game
from coev.roster.player import Player
from coev.support.errors import CoevError, unknown


def serve(agent: Agent, game: Game, lines: Iterable[str], say: Callable[[str], None]) -> None:
    """Until the lines end. A line that it cannot act on raises a `CoevError`."""
    players: dict[int, Player] | None = None
    for command, *words in filter(None, (line.lower().split() for line in lines)):
        if players is None:
            _check_greeting([command, *words], game)
            players = {}
            say(f"ready {VERSION} {agent.name}")
            continue
        if command not in ("new", "turn", "end"):
            raise unknown("line", command[:30], ["new", "turn", "end"])
        number = whole(words[0] if words else "")
        if command == "new":
            players[number] = _seated(agent, game, words[1:])
        elif number not in players:
            raise CoevError(f'game {number} is not in play; a "new" line starts it')
        elif command == "turn":
            say(f"move {number} {players[number]._act_on_arrays(*read_turn(words[1:], game))}")
        else:
            del players[number]


def _check_greeting(words: list[str], game: Game) -> None:
    name, *rules = (word.lower() for word in describe_game(game))
    if words[0] != "coev" or len(words) < 3:
        raise CoevError(f'the first line must be "coev {VERSION} {name}"')
    if words[1] != str(VERSION):
        raise CoevError(f"this release speaks version {VERSION} of the protocol, not {words[1]:.30}")
    asked = [word for word in words[3:] if not word.startswith("match_to=")]  # Each `new` line gives the target.
    if words[2] != name or not set(map(_rule, asked)) <= set(map(_rule, rules)):
        raise CoevError(f"it was started for {' '.join([name, *rules])}, not {' '.join(words[2:]):.200}; set --game")


def _rule(word: str) -> tuple[str, str | float]:
    name, _, value = word.partition("=")
    try:
        return name, float(value)  # So that 1 is 1.0.
    except ValueError:
        return name, value


def _seated(agent: Agent, game: Game, words: list[str]) -> Player:
    seat, seed, match = read_new(words)
    if seat >= game.num_seats:
        raise CoevError(f"the seats of {game.name} are 0 to {game.num_seats - 1}, not {seat}")
    player = Player(agent, game, seed, seat)
    if match:
        player.reset(scores=match[:2], target=match.target)
    return player
