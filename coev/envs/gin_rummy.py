"""Gin Rummy under two rule sets, on one compiled engine. `env()` gives the PettingZoo env."""

from coev.gin_rummy.aec import env, raw_env
from coev.gin_rummy.engine.showdown import SettledHand, ShownHand

__all__ = ["SettledHand", "ShownHand", "env", "raw_env"]
