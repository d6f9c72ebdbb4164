"""The minibatch loop of everything that learns from a fixed set of examples."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor

from coev.support.arrays import Ints
from coev.support.errors import CoevError


def fit(
    parameters: Iterable[Tensor],
    loss: Callable[[Ints], Tensor],
    examples: Ints,
    random: np.random.Generator,
    *,
    epochs: int,
    batch_size: int,
    learning_rate: float,
    weight_decay: float = 0.0,
) -> None:
    """Adam over shuffled `examples`, with a rate that falls linearly."""
    optimiser = torch.optim.AdamW(parameters, learning_rate, weight_decay=weight_decay)
    batches = -(-len(examples) // batch_size)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, epochs * batches)
    for _ in range(epochs):
        for batch in np.array_split(random.permutation(examples), batches):
            optimiser.zero_grad()
            cost = loss(batch)
            if not cost.isfinite():
                raise CoevError("the fit diverged; lower its learning rate")
            cost.backward()
            optimiser.step()
            schedule.step()


def hold_out(count: int) -> tuple[Ints, Ints]:
    """Examples to fit, and every tenth to test on. An example keeps its side as more are added."""
    if count < 10:
        raise CoevError(f"there are only {count} games or pairs to learn from, and 10 are needed to hold one out")
    examples = np.arange(count)
    return examples[examples % 10 != 9], examples[examples % 10 == 9]
