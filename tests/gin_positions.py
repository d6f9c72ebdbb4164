"""Positions from real play, for tests that look at every turn."""

import numpy as np

from coev import load_agent
from coev.games.base import OVER
from coev.gin_rummy.engine.cards import card_ids, card_set


def positions(game, spec, games):
    """The batch, and its live rows, before each move."""
    batch, agent, seeds = game.batch(games), load_agent(spec, game), np.arange(games, dtype=np.uint64)
    batch.reset(np.arange(games), seeds, seeds + 1)
    while len(live := np.flatnonzero(batch.mover != OVER)):
        yield batch, live
        batch.step(live, agent.act(batch.view(live)))


def reshuffle_hidden(hand, rng):
    rival = 1 - hand["mover"]
    secret = card_ids(int(hand["held"][rival] & ~hand["shown"][rival]))
    hidden = rng.permutation(secret + hand["deck"][: hand["stock"]].tolist())
    hand["held"][rival] = hand["shown"][rival] | card_set(hidden[: len(secret)])
    hand["deck"][: hand["stock"]] = hidden[len(secret) :]
