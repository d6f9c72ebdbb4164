"""Learns an embedding of observations, from closeness in time or from pairs that someone has scored."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from coev.agents.checkpoint import save_embedding
from coev.games.base import Game
from coev.networks.architecture import Widths
from coev.networks.embedding import Embedding
from coev.offline.dataset import Dataset, load_dataset
from coev.offline.fitting import fit, hold_out
from coev.support.arrays import Floats, Ints
from coev.support.errors import CoevError
from coev.support.files import check_format, read_text
from coev.support.settings import Count, Epochs, Positive, Seed, Settings, lower_keys

PAIRS_FORMAT = "coev-pairs/1"
_TEMPERATURE = 0.1

Report = dict[str, Any]


class EmbeddingSettings(Settings):
    hidden: Widths = (128, 32)
    """The last width is the size of the embedding."""
    window: Count = 3
    """Positions are close when they are at most this many of a seat's decisions apart."""
    epochs: Epochs = 10
    batch_size: Count = 256
    learning_rate: Positive = 3e-3
    seed: Seed = 0


def learn_embedding(source: Path, out: Path, game: Game, settings: EmbeddingSettings) -> Report:
    """`source` is a `.jsonl` file of scored pairs, or a dataset. Gives scores on held-out examples."""
    torch.manual_seed(settings.seed)
    embedding, random = Embedding(game.observation_size, settings.hidden), np.random.default_rng(settings.seed)

    def train(loss: Callable[[Ints], Tensor], examples: Ints) -> None:
        options = settings.model_dump(include={"epochs", "batch_size", "learning_rate"})
        fit(embedding.parameters(), loss, examples, random, **options)

    if source.suffix.lower() == ".jsonl":
        report = _from_pairs(embedding, *_read_pairs(source, game), train)
    else:
        report = _from_closeness(embedding, load_dataset(source, game), settings.window, random, train)
    save_embedding(out, embedding, game, report | {"settings": settings.model_dump()})
    return report


Trainer = Callable[[Callable[[Ints], Tensor], Ints], None]


def _from_closeness(
    embedding: Embedding, dataset: Dataset, window: int, random: np.random.Generator, train: Trainer
) -> Report:
    """Contrastive: each position must pick out its own near future from those of the rest of the batch."""
    episodes = [rows for rows in dataset.episodes() if len(rows) > 1]
    episode_of = dataset.columns["episode"]
    last_row = np.searchsorted(episode_of, episode_of, side="right") - 1

    def similarities(rows: Ints) -> Tensor:
        later = rows + random.integers(1, np.minimum(last_row[rows] - rows, window) + 1)
        now, then = (embedding(torch.from_numpy(dataset.view(part).observation())) for part in (rows, later))
        return now @ then.T

    fitted, held_out = hold_out(len(episodes))
    anchors = np.concatenate([episodes[episode][:-1] for episode in fitted])
    train(lambda rows: cross_entropy(similarities(rows) / _TEMPERATURE, torch.arange(len(rows))), anchors)

    tested = np.array([random.choice(episodes[episode][:-1]) for episode in held_out[:2000]])
    with torch.no_grad():
        alike = similarities(tested)
    closer = (alike.diagonal() > alike.roll(1, dims=1).diagonal()).float().mean().item()
    return {"method": "closeness", "held_out": len(tested), "near_beats_far": closer}


def _from_pairs(embedding: Embedding, first: Floats, second: Floats, scores: Floats, train: Trainer) -> Report:
    def error(rows: Ints) -> Tensor:
        alike = (embedding(torch.from_numpy(first[rows])) * embedding(torch.from_numpy(second[rows]))).sum(dim=1)
        return mse_loss(alike, torch.from_numpy(scores[rows]))

    fitted, held_out = hold_out(len(scores))
    train(error, fitted)
    return {
        "method": "pairs",
        "held_out": len(held_out),
        "squared_error": error(held_out).item(),
        "squared_error_of_the_mean": float(np.mean((scores[held_out] - scores[fitted].mean()) ** 2)),
    }


def _read_pairs(path: Path, game: Game) -> tuple[Floats, Floats, Floats]:
    """Each line is `{"a": observation, "b": observation, "score": 0 to 1}`."""
    pairs = []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            pairs.append(_read_pair(line, f"{path}, line {number}", game))
    first, second, scores = (np.array([pair[part] for pair in pairs], np.float32) for part in range(3))
    return first, second, scores


def _read_pair(line: str, where: str, game: Game) -> tuple[Floats, Floats, float]:
    try:
        pair = lower_keys(json.loads(line))
        first, second = (np.array(pair[side], np.float32).ravel() for side in "ab")
        score = float(pair["score"])
    except KeyError as missing:
        raise CoevError(f"{where}: no {missing}; a pair has the keys a, b and score") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise CoevError(f"{where}: not a JSON object with two observations and a score ({error})") from None
    check_format(where, {"format": PAIRS_FORMAT} | pair, PAIRS_FORMAT)
    for observation in (first, second):
        if len(observation) != game.observation_size or not np.isfinite(observation).all():
            raise CoevError(f"{where}: an observation of {game.name} is {game.observation_size} finite numbers")
    if not 0 <= score <= 1:
        raise CoevError(f"{where}: the score must be from 0 to 1, not {score}")
    return first, second, score
