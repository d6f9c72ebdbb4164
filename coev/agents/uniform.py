"""`random`: any legal action, each as likely as the next."""

from coev.agents.base import Agent, sample_actions
from coev.games.base import View
from coev.support.arrays import Floats, Ints


class RandomAgent(Agent):
    name = "random"

    def act(self, view: View) -> Ints:
        return sample_actions(view, view.mask())

    def policy(self, view: View) -> Floats:
        return view.mask() / view.mask().sum(axis=1, keepdims=True)
