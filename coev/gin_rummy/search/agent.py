"""The searching agents. Each move is a search of its own, so nothing is kept from move to move."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from coev.games.base import OVER, Game
from coev.gin_rummy.belief.model import APPEALS, Belief
from coev.gin_rummy.engine.batch import OpenView
from coev.gin_rummy.engine.state import SIGHT
from coev.gin_rummy.engine.view import GinView
from coev.gin_rummy.experts.base import GinAgent
from coev.gin_rummy.game import GinRummy
from coev.gin_rummy.search.challenge import Challenge
from coev.gin_rummy.search.deals import Dealer, OpenDealer
from coev.gin_rummy.search.options import SearchOptions
from coev.gin_rummy.search.playouts import Playouts
from coev.gin_rummy.search.priors import deadwood_prior
from coev.gin_rummy.search.race import Race
from coev.gin_rummy.search.rollouts import PLAN, roll_out
from coev.gin_rummy.search.tree import MOST_SETS, Tree
from coev.support.arrays import Floats, Ints, Records
from coev.support.compiled import stopwatch
from coev.support.errors import CoevError

if TYPE_CHECKING:
    from coev.gin_rummy.search.guides import NetworkPrior, NetworkValue
    from coev.gin_rummy.search.inference import InferringDealer

_FEWEST_DEALS, _NETWORK_DEALS, _MOST_DEALS = 8, 40, 128  # In one wave.
_TO_THE_END = 1 << 30
_POINTS_TO_A_WIN = 25  # About what a standard hand is won by.
_OWN_SHARE = 0.1  # Of a prior, kept for moves that the network all but rules out.
_LEAST_CHANCE = 0.02  # That the network must give a move to make it a candidate.


def goal_of(options: SearchOptions, game: GinRummy) -> str:
    return options.goal or ("return" if game.standard else "win")


class SearchAgent(GinAgent):
    """Fair: it imagines the hidden cards from its view alone, uniformly if it has no belief."""

    _ripe_after = 8  # Visits before an information set gets a node.

    def __init__(
        self,
        options: SearchOptions,
        game: GinRummy,
        belief: Belief | None = None,
        prior: "NetworkPrior | None" = None,
        value: "NetworkValue | None" = None,
    ) -> None:
        self.name = options.kind
        self._options = options
        self._game = game
        self._belief = belief
        self._prior = prior
        self._value = value
        self._plays_on = prior.agent if prior and options.policy == "prior" else None
        self._fewest_deals = _NETWORK_DEALS if self._plays_on else _FEWEST_DEALS  # A network is slow on a few rows.
        self._flat = options.kind == "flat"
        self._for_wins = goal_of(options, game) == "win"
        self._per_return = 1 / _POINTS_TO_A_WIN if game.standard and not self._for_wins else 1.0

    def check(self, game: Game) -> None:
        super().check(game)
        if cast(GinRummy, game).standard != self._game.standard:
            raise CoevError(f"{self.name} was loaded for {self._game.name}, not {game.name}; load it again")

    def sources(self) -> Any:
        networks = [getattr(guide, "agent", None) for guide in (self._prior, self._value)]
        return self._belief and self._belief.weights.tobytes(), [agent and agent.network for agent in networks]

    def decide(self, view: GinView) -> Ints:
        actions = np.empty(len(view), np.int64)
        for index, seed in enumerate(view.random_bits()):
            with stopwatch() as elapsed:
                actions[index] = self._search(view, index, seed, elapsed)
        return actions

    def _dealer(self, view: GinView, index: int, seed: np.uint64) -> "Dealer | OpenDealer | InferringDealer":
        own = _view_of(view, view.sights[index : index + 1])
        dealer = Dealer(
            own.sights, view.rules, self._belief.appeals(own) if self._belief else np.zeros(0, APPEALS), seed
        )
        return self._prior.inferring(dealer, own, seed) if self._prior and self._options.infer else dealer

    def _search(self, view: GinView, index: int, seed: np.uint64, elapsed: Callable[[], float]) -> int:
        options, dealer = self._options, self._dealer(view, index, seed)
        weights = self._weigh(_view_of(view, view.sights[index : index + 1]))[0]
        race = Race(weights, not self._flat) if options.evidence is None else Challenge(weights, options.evidence)
        if len(race.running) == 1:
            return race.leader()
        walks_left = options.rollouts * len(race.running) if options.rollouts else 1 << 62
        plan = self._plan(view.seats[index])
        tree, spent = self._tree(view, plan, walks_left), 0.0
        while 1 < (running := len(race.running)) <= walks_left:
            # Waves grow with the search, to save calls. Under a clock they stay small, so as to stop on time.
            wanted = self._fewest_deals if options.seconds else max(race.deals // 3, self._fewest_deals)
            deals = min(wanted, _MOST_DEALS, walks_left // running)
            values = self._judge(tree.descend(dealer.deal(deals), race.running), view.rules, plan)
            tree.back_up(values)
            race.record(values.reshape(deals, running))
            walks_left -= deals * running
            before, spent = spent, elapsed()
            if options.seconds and 2 * spent - before > options.seconds:  # Another such wave would overrun.
                break
        return race.leader()

    def _tree(self, view: GinView, plan: Records, walks: int) -> Tree | Playouts:
        def weigh(sights: Records) -> Floats:
            return self._weigh(_view_of(view, sights))

        if self._plays_on:
            turns = self._options.turns if self._value else _TO_THE_END
            return Playouts(self._plays_on, view.game, view.rules, plan, turns)
        return Tree(view.rules, plan, weigh, 0 if self._flat else min(walks, MOST_SETS), self._ripe_after)

    def _plan(self, seat: int) -> Records:
        plan = np.zeros(1, PLAN)
        plan["seat"] = seat
        plan["greedy"] = self._options.policy == "greedy"
        plan["stock_is_imagined"] = not self.sees_everything
        plan["for_wins"] = self._for_wins
        plan["per_return"] = self._per_return
        return plan

    def _weigh(self, view: GinView) -> Floats:
        if self._flat:
            return view.mask().astype(float)
        if self._prior is None:
            return deadwood_prior(view, self._for_wins)
        policy = self._prior(view)
        likely = policy * (policy >= _LEAST_CHANCE)
        if self._plays_on:
            return likely
        weights = deadwood_prior(view, self._for_wins)
        return _OWN_SHARE * weights / weights.sum(axis=1, keepdims=True) + likely

    def _judge(self, leaves: Records, rules: Records, plan: Records) -> Floats:
        values = np.empty(len(leaves))
        if self._value is None:
            roll_out(leaves, rules, plan, np.empty(1, SIGHT), values)
            return values
        if self._value.for_matches:
            return self._value.in_match(leaves, rules, int(plan["seat"][0])) * self._per_return
        over = leaves["mover"] == OVER
        endings = np.empty(over.sum())
        roll_out(leaves[over], rules, plan, np.empty(1, SIGHT), endings)
        values[over] = endings
        if not over.all():
            values[~over] = self._value(leaves[~over], rules) * self._per_return
        return values


class OracleAgent(SearchAgent):
    """The same search on the true deal, the order of the stock included. Whatever it is called says so."""

    sees_everything = True
    _ripe_after = 1  # With one deal there is no luck to average away.

    @property
    def name(self) -> str:
        return f"{self._name} (sees everything)"

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    def _dealer(self, view: GinView, index: int, seed: np.uint64) -> OpenDealer:
        if not isinstance(view, OpenView):
            raise CoevError(f"{self.name} needs the hidden cards, and this view shows only one seat's")
        return OpenDealer(view.hands[index : index + 1], seed)


def _view_of(view: GinView, sights: Records) -> GinView:
    return GinView(view.game, view.rules, np.arange(len(sights)), sights)
