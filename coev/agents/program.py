"""`cmd:PROGRAM ARGUMENTS`: any program that speaks the line protocol, as an agent."""

import hashlib
import itertools
import os
import re
import shlex
import shutil
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from coev.agents.base import Agent
from coev.agents.protocol import VERSION, Match, describe_game, new_line, turn_line
from coev.games.base import Game, View
from coev.support.arrays import Bools, Floats, Ints
from coev.support.errors import CoevError
from coev.support.files import expand_home
from coev.support.programs import Program, ProgramError
from coev.support.settings import Positive, Settings

PREFIX = "cmd:"


class _Options(Settings):
    timeout: Annotated[Positive, Field(le=86_400)] = 60.0


def is_command(spec: object) -> bool:
    return isinstance(spec, str) and spec.strip().lower().startswith(PREFIX)


def load_program(spec: str, game: Game) -> "ProgramAgent":
    """It starts the program, so that one that cannot play is an error now."""
    name, (words, options) = spec.strip(), _split(spec.strip())
    link = _Link(name, words, _Options.parse(options, name).timeout, game)
    with link.talking():
        return ProgramAgent(link)


def program_name(spec: str) -> str:
    """The command without its folders, settings and options, which may be private."""
    words = itertools.takewhile(lambda word: not word.startswith("-"), _split(spec.strip())[0])
    return " ".join(Path(word).name for word in itertools.islice((word for word in words if "=" not in word), 3))


def _split(name: str) -> tuple[list[str], dict[str, str]]:
    """The command, and the options in front of it."""
    try:
        words = shlex.split(name[len(PREFIX) :])
    except ValueError as error:
        raise CoevError(f"{name}: {str(error).lower()}") from None
    options = {"timeout": words.pop(0).partition("=")[2]} if words and words[0].lower().startswith("timeout=") else {}
    if words and re.match(r"\w+=", words[0]):
        raise CoevError(f"{name}: its one option is timeout=SECONDS; to set a variable, write env NAME=VALUE PROGRAM")
    if not words:
        raise CoevError(f"{name}: name a program, as in {PREFIX}./bot")
    return [str(expand_home(word)) if word.startswith("~/") else word for word in words], options


class _Link:
    """The one process that an agent and all its forks share. After a failure, the next move starts another."""

    def __init__(self, name: str, words: list[str], timeout: float, game: Game) -> None:
        self.name, self.words, self.game, self._timeout = name, words, game, timeout
        self.ended: deque[int] = deque()  # The garbage collector adds to it, and so may not wait for the lock.
        self.numbers = itertools.count(1)
        self._in_play: set[int] = set()
        self._lock = threading.Lock()
        self._program: Program | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Link, (self.name, self.words, self._timeout, self.game)

    @contextmanager
    def talking(self) -> Iterator[Program]:
        with self._lock:
            try:
                yield self._program or self._start()
            except BaseException as error:  # After Ctrl-C too, its next line would answer the wrong question.
                program, self._program = self._program, None
                output = program.last_output() if program else ""
                if program:
                    program.close()
                if not isinstance(error, ProgramError):
                    raise
                quoted = "Its last output:\n  " + output.replace("\n", "\n  ") if output else "It printed nothing."
                raise ProgramError(f"{self.name} {error}. {quoted if program else ''}".strip()) from None

    def move(self, number: int, opening: str, observation: Floats, mask: Bools) -> int:
        """`opening` is the game's `new` line, which is sent if this process has not had it."""
        with self.talking() as program:
            while self.ended:
                if (ended := self.ended.popleft()) in self._in_play:
                    self._in_play.remove(ended)
                    program.send(f"end {ended}")
            if number not in self._in_play:
                self._in_play.add(number)
                program.send(opening)
            program.send(turn_line(number, observation, mask))
            action = int(self._answer(program, rf"move\s+{number}\s+(-?\d{{1,18}})", f"move {number} ACTION"))
            if not (0 <= action < len(mask) and mask[action]):
                legal = np.flatnonzero(mask).tolist()
                raise ProgramError(f"chose the illegal action {action}; the legal ones were {legal!s:.200}")
            return action

    def _start(self) -> Program:
        self._program, self._in_play = (program := Program(self.words)), set()
        program.send(" ".join(["coev", str(VERSION), *describe_game(self.game)]))
        self._answer(program, rf"ready\s+{VERSION}($|\s.*)", f"ready {VERSION}")
        return program

    def _answer(self, program: Program, pattern: str, expected: str) -> str:
        deadline = time.monotonic() + self._timeout
        try:
            while re.match(r"(?i)$|info\b", line := program.receive(deadline)):
                pass
        except TimeoutError:
            remedy = f"it must flush each line, and {PREFIX}timeout=SECONDS PROGRAM allows longer"
            raise ProgramError(f'did not answer "{expected}" within {self._timeout:g} s ({remedy})') from None
        if found := re.fullmatch(pattern, line, re.IGNORECASE | re.ASCII):
            return found[1]
        refused = line.lower().startswith("error")
        raise ProgramError("reported an error" if refused else f'sent {line!r:.80} where "{expected}" was due')


class ProgramAgent(Agent):
    """Each seat of each game is a game of its own to the program, with a number that is never used again."""

    def __init__(self, link: _Link) -> None:
        self.name = link.name
        self._link = link
        self._keys: dict[tuple[int, int], int] = {}  # By row and seat, as are the numbers.
        self._numbers: dict[tuple[int, int], int] = {}
        weakref.finalize(self, link.ended.extend, self._numbers.values())

    def __reduce__(self) -> tuple[Any, ...]:
        return ProgramAgent, (self._link,)

    def check(self, game: Game) -> None:
        self._plays_only(self._link.game, game)
        if describe_game(game) != describe_game(self._link.game):
            raise CoevError(f"{self.name} was started under other rules; load it again for these")

    def fork(self) -> "ProgramAgent":
        return ProgramAgent(self._link)

    def sources(self) -> Any:
        program, *arguments = self._link.words
        files = filter(os.path.isfile, [shutil.which(program) or "", *(word.split("=")[-1] for word in arguments)])
        return self._link.words, [hashlib.sha256(Path(file).read_bytes()).hexdigest() for file in files]

    def act(self, view: View) -> Ints:
        actions, scores = np.empty(len(view), np.int64), view.scores
        for i, arrays in enumerate(zip(view.observation(), view.mask(), strict=True)):
            match = None if scores is None else Match(*scores[i].tolist())
            actions[i] = self._link.move(*self._game_at(view, i, match), *arrays)
        return actions

    def _game_at(self, view: View, i: int, match: Match | None) -> tuple[int, str]:
        """Its number, and the line that opens it."""
        place, key = (int(view.rows[i]), int(view.seats[i])), int(view.keys[i])
        if self._keys.get(place) != key:
            if place in self._numbers:
                self._link.ended.append(self._numbers[place])
            self._keys[place], self._numbers[place] = key, next(self._link.numbers)
        # A key can be worked back to the seed of the deals, and a short hash of it cannot.
        seed = int.from_bytes(hashlib.sha256(f"{key} {place[1]}".encode()).digest()[:4]) >> 1
        return self._numbers[place], new_line(self._numbers[place], place[1], seed, match)
