"""A few positions, with what a model played in them before and after its training."""

from collections.abc import Iterable

import numpy as np

from coev.agents.base import Agent, take_turn
from coev.agents.uniform import RandomAgent
from coev.coevolution.record import SampleMove
from coev.games.base import OVER, Game, View
from coev.games.words import legal_actions
from coev.llm.agent import LlmAgent
from coev.support.seeds import Stream, choice_keys, deal_seeds

_SAMPLES, _GAMES = 6, 30


def sample_moves(game: Game, network: Agent, llms: Iterable[LlmAgent]) -> list[SampleMove]:
    """`llms` are the two models. The positions come from the network's games against `random`, whatever they show."""
    positions = _positions(game, network)
    played = []
    for llm in llms:
        played.append([int(llm.act(view)[0]) for view, _ in positions])
    samples = []
    for (view, advised), before, after in zip(positions, *played, strict=True):
        scene = llm.narrator.scene(view, 0, legal_actions(view)[0], canonical=False)
        words = {action: text for text, action in scene.moves.items()}
        moves = {"network": words[advised], "before": words[before], "after": words[after]}
        samples.append(SampleMove(position=str(scene.facts["position"]), **moves))
    return samples


def _positions(game: Game, network: Agent) -> list[tuple[View, int]]:
    """One from each game, with the network's move."""
    row, random, found = np.zeros(1, np.int64), np.random.default_rng(0), dict[bytes, tuple[View, int]]()
    with game.batch(1) as batch:
        for deal in range(_GAMES):
            batch.reset(row, deal_seeds(Stream.PLAY, deal, row), choice_keys(Stream.PLAY, deal, row))
            player, choices = network.fork(), []
            while batch.mover[0] != OVER:
                if batch.mover[0] != deal % game.num_seats:
                    take_turn(RandomAgent(), batch, row)
                    continue
                batch.step(row, actions := player.act(view := batch.view(row)))
                choices += [(view, int(actions[0]))] * bool(view.mask().sum() > 1)
            if choices:
                chosen = choices[random.integers(len(choices))]
                found.setdefault(chosen[0].observation().tobytes(), chosen)
            if len(found) == _SAMPLES:
                break
    return list(found.values())
