"""One small game of each ordinary shape. In each the best return is known, whoever fills the other seats.

A mover is shown a cue and scores a point for playing it. A wrong action scores nothing and an illegal one raises.
"""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

CUES = 3


class Cues(AECEnv):
    """Two seats with two turns each, a Box observation with its mask, and the points paid at the end."""

    best_return = 2
    seats = 2
    actions = CUES + 1
    order = (0, 1, 0, 1)
    pays_at_once = False
    ending = "terminations"

    def __init__(self):
        super().__init__()
        self.metadata = {"name": type(self).__name__}
        self.possible_agents = [f"seat_{seat}" for seat in range(self.seats)]
        self.games = []  # For each game, what `last` paid each seat.

    def cue_space(self):
        return spaces.Box(0, 1, (CUES,), np.float32)

    def show_cue(self):
        return np.eye(CUES, dtype=np.float32)[self.cue]

    def answer(self, cue):
        return cue

    def legal(self):
        mask = np.ones(self.actions, np.int8)
        mask[self.answer((self.cue + 1) % CUES)] = 0
        return mask

    def observation_space(self, agent):
        return spaces.Dict({"observation": self.cue_space(), "action_mask": spaces.MultiBinary(self.actions)})

    def action_space(self, agent):
        return spaces.Discrete(self.actions)

    def observe(self, agent):
        return {"observation": self.show_cue(), "action_mask": self.legal()}

    def reset(self, seed=None, options=None):
        self.dice = np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        self.rewards, self._cumulative_rewards, self.points = (dict.fromkeys(self.agents, 0) for _ in range(3))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos = {agent: {} for agent in self.agents}
        self.games.append([0.0] * self.seats)
        self.turns = list(self.order)
        self.next_turn()

    def next_turn(self):
        self.cue = int(self.dice.integers(CUES))
        self.agent_selection = self.possible_agents[self.turns.pop(0)]

    def last(self, observe=True):
        shown = super().last(observe)
        self.games[-1][self.possible_agents.index(self.agent_selection)] += shown[1]
        return shown

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:
            return self._was_dead_step(action)
        assert self.legal()[action], f"illegal action {action}"
        self._cumulative_rewards[mover] = 0
        self._clear_rewards()
        self.score(mover, action)
        if self.turns:
            self.next_turn()
        else:
            for agent in self.agents:
                self.rewards[agent] += self.points[agent]
            setattr(self, self.ending, dict.fromkeys(self.agents, True))
        self._accumulate_rewards()
        self._deads_step_first()

    def score(self, mover, action):
        (self.rewards if self.pays_at_once else self.points)[mover] += action == self.answer(self.cue)


class MaskInInfo(Cues):
    def observation_space(self, agent):
        return self.cue_space()

    def observe(self, agent):
        return self.show_cue()

    def next_turn(self):
        super().next_turn()
        self.infos[self.agent_selection] = {"action_mask": self.legal()}


class NoMask(MaskInInfo):
    next_turn = Cues.next_turn

    def legal(self):
        return np.ones(self.actions, np.int8)


class DiscreteObservation(NoMask):
    def cue_space(self):
        return spaces.Discrete(CUES, start=5)

    def show_cue(self):
        return self.cue + 5


class DictObservation(Cues):
    def cue_space(self):
        return spaces.Dict({"cue": spaces.Discrete(CUES), "noise": spaces.Box(0, 1, (2, 2))})

    def show_cue(self):
        return {"cue": self.cue, "noise": np.full((2, 2), len(self.turns) / 4, np.float32)}


class ReusedBuffer(Cues):
    def show_cue(self):
        buffer = self.__dict__.setdefault("buffer", np.zeros(CUES, np.float32))
        buffer[:] = super().show_cue()
        return buffer


class OneSeat(Cues):
    seats, order = 1, (0, 0)


class ThreeSeats(Cues):
    """The seats have one, two and three turns, so the best mean is 2 only if they are rotated."""

    seats, order = 3, (0, 1, 2, 1, 2, 2)


class MovesTwice(Cues):
    order, pays_at_once = (0, 0, 1, 1), True


class EndsEarly(Cues):
    """The second seat never moves in half of the deals, and is given a point in those."""

    best_return = 1

    def reset(self, seed=None, options=None):
        self.order = (0, 1)[: 1 + seed % 2]
        super().reset(seed)
        self.points["seat_1"] = 2 - len(self.order)


class MidGameRewards(Cues):
    """Each move also pays the seat that is waiting, which is how a reward arrives before a first turn."""

    best_return, pays_at_once = 2.5, True

    def score(self, mover, action):
        for agent in self.agents:
            self.rewards[agent] += 0.25 * (agent != mover)
        super().score(mover, action)


class Truncated(Cues):
    pays_at_once, ending = True, "truncations"


class Knockout(Truncated):
    """The last seat is out after its one move, and time runs out for the others."""

    best_return, seats, order = 5 / 3, 3, (2, 0, 1, 0, 1)

    def score(self, mover, action):
        super().score(mover, action)
        self.terminations[mover] = mover == "seat_2"


class ManyActions(Cues):
    """Of 1,200 actions some twenty are legal at a time."""

    actions = 1200

    def answer(self, cue):
        return 1199 - 60 * cue

    def legal(self):
        return super().legal() * (np.arange(self.actions) % 60 == 59).astype(np.int8)


class Simultaneous(ParallelEnv):
    best_return = 2

    def __init__(self):
        self.possible_agents = ["left", "right"]
        self.games = []

    def observation_space(self, agent):
        return spaces.Discrete(CUES)

    def action_space(self, agent):
        return spaces.Discrete(CUES)

    def reset(self, seed=None, options=None):
        self.dice, self.agents, self.rounds = np.random.default_rng(seed), list(self.possible_agents), 0
        self.games.append([0.0, 0.0])
        return self.deal()

    def deal(self):
        self.cues = {agent: int(self.dice.integers(CUES)) for agent in self.possible_agents}
        infos = {agent: {"action_mask": np.arange(CUES) != (cue + 1) % CUES} for agent, cue in self.cues.items()}
        return self.cues, infos

    def step(self, actions):
        assert all(actions[agent] != (cue + 1) % CUES for agent, cue in self.cues.items()), "illegal action"
        rewards = {agent: float(actions[agent] == cue) for agent, cue in self.cues.items()}
        self.games[-1] = [paid + reward for paid, reward in zip(self.games[-1], rewards.values(), strict=True)]
        self.rounds += 1
        over = dict.fromkeys(self.agents, self.rounds == 2)
        self.agents = [agent for agent in self.agents if not over[agent]]
        cues, infos = self.deal()
        return cues, rewards, over, dict.fromkeys(over, False), infos


class LateSpaces(Cues):
    """Its seats and spaces are made by reset."""

    def __init__(self):
        self.metadata, self.games = {"name": "late"}, []

    def cue_space(self):
        return self.made_by_reset

    def reset(self, seed=None, options=None):
        self.possible_agents, self.made_by_reset = ["seat_0", "seat_1"], super().cue_space()
        super().reset(seed)


class IdleSeat(Simultaneous):
    """The seats take turns, and the idle one has an empty mask. It is paid a half for waiting."""

    best_return = 1.5

    def deal(self):
        self.mover, self.idle = self.possible_agents[:: -1 if self.rounds % 2 else 1]
        cues, infos = super().deal()
        self.cues = {self.mover: cues[self.mover]}
        return cues, infos | {self.idle: {"action_mask": np.zeros(CUES, np.int8)}}

    def step(self, actions):
        assert list(actions) == [self.mover]
        rewards = {self.mover: float(actions[self.mover] == self.cues[self.mover]), self.idle: 0.5}
        self.games[-1] = [paid + rewards[agent] for paid, agent in zip(self.games[-1], self.agents, strict=True)]
        self.rounds += 1
        over = dict.fromkeys(self.agents, self.rounds == 2)
        self.agents = [agent for agent in self.agents if not over[agent]]
        cues, infos = self.deal()
        return cues, rewards, over, dict.fromkeys(over, False), infos


class UnobservedSeat(IdleSeat):
    def deal(self):
        infos = super().deal()[1]
        return self.cues, {self.mover: infos[self.mover]}


class Annuity(NoMask):
    """Action 0 pays 0.5 until a time limit of one move, and action 1 pays 1 and ends the game.

    With the future counted, action 0 is worth 0.5 / (1 - gamma). If the limit is taken for an ending, 1 looks better.
    """

    seats, actions, order = 1, 2, (0,)

    def score(self, mover, action):
        self.points[mover] = (0.5, 1)[action]
        self.ending = ("truncations", "terminations")[action]


SHAPES = [
    Cues,
    MaskInInfo,
    NoMask,
    DiscreteObservation,
    DictObservation,
    ReusedBuffer,
    OneSeat,
    ThreeSeats,
    MovesTwice,
    EndsEarly,
    MidGameRewards,
    Truncated,
    Knockout,
    ManyActions,
    Simultaneous,
    LateSpaces,
    IdleSeat,
    UnobservedSeat,
]
