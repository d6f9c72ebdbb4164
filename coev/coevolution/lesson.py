"""What an improver is given in each round."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coev.agents.base import Agent
from coev.games.base import Game
from coev.training.config import CoevConfig


@dataclass(frozen=True)
class Lesson:
    """One round of a language model's training. An improver changes `llm`, and may return a dict to record."""

    game: Game
    """What is played."""
    llm: Any
    """The model as an agent. Set its `playbook`, or with `api=local` train its `adapter_parameters()` by way of its
    `log_probs(view)`."""
    network: Agent
    """This round's network. Its `probabilities(view)` are what it makes of each move."""
    config: CoevConfig
    """With which the network was trained."""
    round: int
    """From 1."""
    rounds: int
    """How many there will be."""
    seed: int
    """Another in each round."""
    folder: Path
    """For the improver's own files. It is the same in every round."""
    report: Callable[[str], None]
    """Takes a line about progress. Call it as often as you like, since most are dropped."""
