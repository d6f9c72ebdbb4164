"""Slow, plain Gin Rummy helpers that share no code with the engine."""

from itertools import combinations

import numpy as np


def cards(names):
    return ["A23456789TJQK".index(name[0]) + 13 * "SHDC".index(name[1]) for name in names.split()]


def value(card):
    return min(card % 13 + 1, 10)


def is_meld(group):
    ordered = sorted(group)
    same_rank = len({card % 13 for card in group}) == 1
    in_sequence = len({card // 13 for card in group}) == 1 and ordered[-1] - ordered[0] == len(group) - 1
    return len(group) >= 3 and (same_rank or in_sequence)


_LINES = [range(suit, suit + 13) for suit in (0, 13, 26, 39)] + [range(rank, 52, 13) for rank in range(13)]
_MELDS = [frozenset(g) for line in _LINES for size in (3, 4, 5) for g in combinations(line, size) if is_meld(g)]


def arrangements(hand):
    """Every way to pick disjoint melds. Runs longer than five are two runs end to end."""
    melds = list(filter(frozenset(hand).issuperset, _MELDS))
    picks = (pick for size in range(4) for pick in combinations(melds, size))
    return [pick for pick in picks if len(frozenset().union(*pick)) == sum(map(len, pick))]


def loose_value(hand, melds):
    return sum(map(value, set(hand).difference(*melds)))


def brute_deadwood(hand):
    return min(loose_value(hand, pick) for pick in arrangements(hand))


def stacked_deck(first, second, then=""):
    """A deck that deals `first` to the non-dealer and `second` to the dealer, with `then` next off the stock."""
    top = cards(first) + cards(second) + cards(then)
    return [card for card in range(52) if card not in top] + top[::-1]


def legal(observation):
    return np.flatnonzero(observation["action_mask"]).tolist()


def as_observation(planes, actions):
    seen = {"observation": np.zeros((4, 52), np.int8), "action_mask": np.zeros(110, np.int8)}
    for plane, ids in enumerate(planes):
        seen["observation"][plane, ids] = 1
    seen["action_mask"][actions] = 1
    return seen


def play_out(env, choose):
    """Finish the hand, and give each agent's total reward."""
    totals = dict.fromkeys(env.possible_agents, 0)
    for agent in env.agent_iter():
        observation, reward, terminated, _, _ = env.last()
        totals[agent] += reward
        env.step(None if terminated else choose(agent, observation))
    return totals
