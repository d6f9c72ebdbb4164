"""What the improvers of weights share: AdamW on a LoRA adapter (Hu et al., 2021), saved every minute."""

import time
from abc import abstractmethod
from collections.abc import Callable, Generator, Sequence
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from coev.coevolution.improvers.base import BuiltInImprover
from coev.coevolution.lesson import Lesson
from coev.llm.options import LlmOptions
from coev.llm.prompts.questions import Question
from coev.support.errors import CoevError
from coev.support.settings import Count, Positive
from coev.support.tensors import read_tensors, write_tensors
from coev.training.config import CoevConfig

_FORMAT = "coev-lora-state/1"
_SAVE_SECONDS = 60.0
_WARM_UP = 10  # Updates.
_LEGALITY = 0.1  # A server's grammar also allows other spellings of a move, so the model must learn to shun them.

Loss = Callable[[int, Tensor], Tensor]  # From a question's index and the log-probabilities of its choices.


class LoraImprover(BuiltInImprover):
    updates: Count
    """In each round."""
    learning_rate: Positive
    """At first. It falls to 0 at the end of the last round."""
    rank: Annotated[Count, Field(le=512)] = 8

    def check(self, llm: LlmOptions, config: CoevConfig) -> None:
        if llm.api != "local":
            raise CoevError('a server\'s weights cannot be trained; use api=local, or the improver "words"')

    def __call__(self, lesson: Lesson) -> dict[str, Any]:
        trainer = LoraTrainer(lesson, self)
        updates = self.run_updates(lesson, trainer)
        while trainer.step < self.updates:
            next(updates)
        updates.close()
        trainer.save()
        tenth = max(1, self.updates // 10)
        first, last = (float(np.mean(losses)) for losses in (trainer.losses[:tenth], trainer.losses[-tenth:]))
        return {"updates": self.updates, "positions": trainer.positions, "first_loss": first, "last_loss": last}

    @abstractmethod
    def run_updates(self, lesson: Lesson, trainer: "LoraTrainer") -> Generator[None, None, None]:
        """Makes one `trainer.update` each time that it is resumed."""


class LoraTrainer:
    def __init__(self, lesson: Lesson, settings: LoraImprover) -> None:
        self._lesson, self._settings, self._file = lesson, settings, lesson.folder / "lora.safetensors"
        self.model = lesson.llm.requester
        torch.manual_seed(lesson.seed)
        self.weights: dict[str, Tensor] = self.model.trainable(settings.rank)
        self.earlier = {name: weight.detach().clone() for name, weight in self.weights.items()}
        self._optimizer = torch.optim.AdamW(self.weights.values(), betas=(0.9, 0.99), weight_decay=0.0)
        self.losses: list[float] = []
        self.positions = 0
        if self._file.exists():
            self._restore()
        self.random = np.random.default_rng([lesson.seed, self.step])
        self._saved_at = time.monotonic()

    @property
    def step(self) -> int:
        """Updates so far in this round."""
        return len(self.losses)

    @property
    def progress(self) -> float:
        """Through all rounds, from 0 to 1."""
        return (self._lesson.round - 1 + self.step / self._settings.updates) / self._lesson.rounds

    def update(self, questions: Sequence[Question], loss: Loss) -> list[Tensor]:
        """Descends the sum of `loss` over the questions. Gives their log-probabilities from before it."""
        before, total = dict[int, Tensor](), 0.0
        for scored in self.model.score(questions):
            own = torch.stack([loss(index, one.log_probs.cpu()) for index, one in scored.items()]).sum()
            legality = torch.stack([one.legality for one in scored.values()]).sum().cpu() / len(questions)
            (own - _LEGALITY * legality).backward()
            before |= {index: one.log_probs.detach().cpu() for index, one in scored.items()}
            total += own.item()
        if not torch.nn.utils.clip_grad_norm_(self.weights.values(), 1.0).isfinite():
            raise CoevError("the language model's training diverged; lower improver.learning_rate")
        warmth = min(1, ((self._lesson.round - 1) * self._settings.updates + self.step + 1) / _WARM_UP)
        self._optimizer.param_groups[0]["lr"] = self._settings.learning_rate * warmth * (1 - self.progress)
        self._optimizer.step()
        self._optimizer.zero_grad()
        self.losses.append(total)
        self.positions += len(questions)
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()
        self._lesson.report(
            f"update {self.step:,} of {self._settings.updates:,}, loss {np.mean(self.losses[-20:]):.3f}"
        )
        return [before[index] for index in range(len(questions))]

    def save(self) -> None:
        tensors: dict[str, Tensor] = {}
        for name, weight in self.weights.items():
            parts = {"weight": weight, "earlier": self.earlier[name], **self._optimizer.state[weight]}
            tensors |= {f"{part} {name}": tensor for part, tensor in parts.items()}
        header = {"format": _FORMAT, "round": self._lesson.round, "losses": self.losses, "positions": self.positions}
        write_tensors(self._file, tensors, header)
        self._saved_at = time.monotonic()

    @torch.no_grad()
    def _restore(self) -> None:
        tensors, header = read_tensors(self._file, _FORMAT)
        if header["round"] > self._lesson.round:  # Its rounds were deleted, to be trained again.
            return
        for key, tensor in tensors.items():
            part, name = key.split(" ")
            weight = self.weights[name]
            if part in ("weight", "earlier"):
                (weight if part == "weight" else self.earlier[name]).copy_(tensor)
            else:
                self._optimizer.state[weight][part] = tensor if part == "step" else tensor.to(weight.device)
        if header["round"] == self._lesson.round:
            self.losses, self.positions = header["losses"], header["positions"]
