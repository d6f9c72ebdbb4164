"""One hand of Gin Rummy as a PettingZoo AEC env. Under RLCard's rules it stands in for `gin_rummy_v4`."""

import operator
from typing import Any, ClassVar

import numpy as np
from gymnasium import logger, spaces
from gymnasium.utils import EzPickle
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from coev.games.base import OVER
from coev.gin_rummy.engine.actions import GIN, NUM_ACTIONS, SCORE_NORTH, SCORE_SOUTH
from coev.gin_rummy.engine.cards import DECK, NO_CARD, card_ids, card_name
from coev.gin_rummy.engine.rlcard_gin import dropped_on_gin
from coev.gin_rummy.engine.showdown import SettledHand, settle, show
from coev.gin_rummy.engine.view import NUM_PLANES
from coev.gin_rummy.game import RULE_SETS, GinRummy
from coev.support.errors import CoevError, IllegalActionError, unknown

_ROW = np.zeros(1, np.int64)


def env(**kwargs: Any) -> AECEnv:
    """Takes the arguments of `raw_env`, and checks that the API is called in order."""
    return OrderEnforcingWrapper(raw_env(**kwargs))


class raw_env(AECEnv, EzPickle):
    """`rules` is "gin" or "gin-standard"; `settings` are those of the standard rules.

    `opponents_hand_visible` adds RLCard's fifth plane, the cards not yet seen. Despite its name it shows
    nothing hidden. `screen_height` is accepted so that old calls work; the render is text.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "gin_rummy_v4",
        "render_modes": ["human", "ansi"],
        "is_parallelizable": False,
        "render_fps": 1,
    }

    def __init__(
        self,
        knock_reward: float | None = None,
        gin_reward: float | None = None,
        opponents_hand_visible: bool | None = False,
        render_mode: str | None = None,
        screen_height: int | None = None,
        rules: str = "gin",
        **settings: Any,
    ) -> None:
        EzPickle.__init__(
            self,
            knock_reward,
            gin_reward,
            opponents_hand_visible,
            render_mode,
            screen_height,
            rules,
            **settings,
        )
        AECEnv.__init__(self)
        if rules not in RULE_SETS:
            raise unknown("rule set", rules, RULE_SETS)
        if render_mode is not None and render_mode not in self.metadata["render_modes"]:
            raise unknown("render mode", render_mode, self.metadata["render_modes"])
        rewards = {"knock_reward": knock_reward, "gin_reward": gin_reward}
        settings |= {name: reward for name, reward in rewards.items() if reward is not None}
        self.game = RULE_SETS[rules].from_options(settings)
        if "match_to" in self.game.describe_rules():
            raise CoevError("this env plays one hand, so it takes no match_to")
        self.render_mode = render_mode
        self.possible_agents = ["player_0", "player_1"]
        self._shows_unseen = bool(opponents_hand_visible)
        self._table = self.game.hands(1)
        self._random = np.random.default_rng()
        self.action_spaces = {agent: spaces.Discrete(NUM_ACTIONS) for agent in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=spaces.Box(0, 1, (NUM_PLANES + self._shows_unseen, 52), np.int8),
                action_mask=spaces.Box(0, 1, (NUM_ACTIONS,), np.int8),
            )
            for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    @property
    def compiled_game(self) -> GinRummy | None:
        """The batched game that shows what this env shows, which coev plays in its place."""
        return None if self._shows_unseen else self.game

    @property
    def _hand(self) -> Any:
        return self._table.hands[0]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """`options` may give a `deck` of 52 card ids, dealt from its end, and a `dealer`, 0 or 1."""
        deck, dealer = (options or {}).get("deck"), (options or {}).get("dealer")
        if deck is not None and sorted(deck) != list(range(52)):
            raise CoevError("the deck must hold each card id from 0 to 51 exactly once")
        if dealer not in (None, 0, 1):
            raise CoevError(f"the dealer must be 0 or 1, not {dealer!r}")
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self._table.reset(_ROW, self._random.integers(2**64, size=1, dtype=np.uint64), np.zeros(1, np.uint64))
        self._table.redeal(_ROW, dealer, deck)
        self._received = self._hand["deck"][::-1].tolist()
        self._scorers = [] if self.game.standard else [SCORE_NORTH, SCORE_SOUTH]
        self._settled: SettledHand | None = None
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self.agent_selection = self.agents[self._hand["mover"]]

    def observe(self, agent: str) -> dict[str, Any]:
        seat = self.possible_agents.index(agent)
        seen = self._table.view(_ROW, np.array([seat])).native(0)
        if self._shows_unseen:
            hand, unseen = self._hand, np.zeros(52, np.int8)
            unseen[hand["deck"][: hand["stock"]]] = 1
            unseen[card_ids(hand["held"][1 - seat] & ~hand["shown"][1 - seat])] = 1
            seen["observation"] = np.vstack([seen["observation"], unseen])
        if self._settled and not self._scorers:
            seen["observation"][:] = 0  # As RLCard does.
        elif self._settled and self._scorers[0] == seat:
            seen["action_mask"][seat] = 1
        return seen

    def step(self, action: int | None) -> None:
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        try:
            action = operator.index(action)  # type: ignore[arg-type]
        except TypeError:
            raise IllegalActionError(f"illegal action {action!r}: an action is an integer") from None
        if not self._settled:
            self._play(action)
        elif action == self._scorers[0]:
            self._scorers.pop(0)
        else:
            raise IllegalActionError(f"illegal action {action}: the hand is over; score it with {self._scorers[0]}")

        if not self._settled:
            self.agent_selection = self.agents[self._hand["mover"]]
        elif self._scorers:
            self.agent_selection = self.agents[self._scorers[0]]
        else:
            self.rewards = dict(zip(self.agents, self._settled.returns, strict=True))
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()
            self._deads_step_first()
        if self.render_mode == "human":
            self.render()

    def _play(self, action: int) -> None:
        hand, seat = self._hand, self._hand["mover"]
        held, shown = int(hand["held"][seat]), int(hand["shown"][seat])
        self._table.step(_ROW, np.array([action]))
        if hand["drawn"] != NO_CARD:
            self._received.remove(hand["drawn"])
            self._received.insert(51 - hand["stock"], int(hand["drawn"]))
        if hand["mover"] == OVER:
            self._settled = settle(hand, self._table.rules[0])
        if action == GIN and not self.game.standard:
            kept = DECK ^ 1 << dropped_on_gin([card for card in self._received if held >> card & 1])
            hand["held"][seat], hand["shown"][seat] = held & kept, shown & kept

    def settlement(self) -> SettledHand:
        """Melds, lay-offs, deadwood and points, once the hand has ended."""
        if not self._settled:
            raise CoevError("the hand is still in play, so there is nothing to settle")
        return self._settled

    def render(self) -> str | None:
        """Both hands, for a spectator."""
        if self.render_mode is None:
            logger.warn('render() needs render_mode="human" or "ansi"')
            return None
        hand, settled = self._hand, self._settled
        hands = settled.hands if settled else [show(int(held)) for held in hand["held"]]
        lines = [f"{agent}: {shown}" for agent, shown in zip(self.possible_agents, hands, strict=True)]
        top = "none" if hand["top"] == NO_CARD else card_name(hand["top"])
        buried = " ".join(card_name(card) for card in card_ids(hand["pile"]) if card != hand["top"])
        lines.append(f"stock: {hand['stock']} cards; top discard: {top}; under it: {buried or 'none'}")
        if settled:
            lines.append(f"{settled.ending}: the rewards are {settled.returns}")
        else:
            lines.append(f"{self.agent_selection} to move")
        if self.render_mode == "ansi":
            return "\n".join(lines)
        print(*lines, sep="\n", end="\n\n")
        return None

    def close(self) -> None:
        """There is nothing to release."""
