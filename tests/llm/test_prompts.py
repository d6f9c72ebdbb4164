"""What a model is shown, and the cache of what it said."""

import itertools
import os
import re
from collections import Counter

import numpy as np
import pytest
from gin_positions import positions, reshuffle_hidden
from gin_tools import brute_deadwood, cards, stacked_deck
from llm_tools import in_other_suits, moved_action, openings, with_sights

from coev import CoevError
from coev.games.registry import load_game
from coev.games.words import legal_actions
from coev.gin_rummy.engine.cards import card_ids
from coev.gin_rummy.prompt.narrator import GinNarrator
from coev.gin_rummy.prompt.suits import Renaming
from coev.llm.cache import ReplyCache, digest
from coev.llm.prompts.narrators import TEMPLATES
from coev.llm.prompts.questions import move_question
from coev.support.templates import Template

GAMES = ["gin", "gin-standard"]
NARRATOR, TEMPLATE = GinNarrator(), Template(TEMPLATES / "move.txt")
ORDERS = list(itertools.permutations(range(4)))


def asked(view, template=TEMPLATE, rename=True):
    scenes = [NARRATOR.scene(view, row, legal, rename) for row, legal in enumerate(legal_actions(view))]
    return [(move_question(scene, template, 100), scene) for scene in scenes]


def views(game, games=4):
    return [batch.view(live) for batch, live in positions(load_game(game), "simple", games)]


def test_a_prompt_shows_the_hand_its_melds_the_pile_and_the_moves_in_words():
    batch, row = load_game("gin").batch(1), np.arange(1)
    batch.reset(row, np.zeros(1, np.uint64), np.zeros(1, np.uint64))
    batch.redeal(row, 0, stacked_deck("AS 2S 3S 7H 7D 7C KD 9C 4H QS JH", "2C 3C 5D 6D 8S 9H TH TD QC KH", then="5S"))
    for action in (6 + cards("KD")[0], 3, 6 + cards("KH")[0], 2, 6 + cards("QS")[0], 2, 6 + cards("QC")[0]):
        batch.step(row, np.array([action]))
    [(question, scene)] = asked(batch.view(row), rename=False)
    assert question.user.splitlines()[:-1] == [
        "Melds: 7H 7D 7C, AS 2S 3S",
        "Deadwood (28): 4H 5S 9C JH",
        "Top discard: QC",
        "Rest of the pile: QS KH",
        "Opponent holds: KD",
        "Stock: 29 cards",
        "It is your turn to draw.",
    ]
    assert scene.moves == {"draw from the stock": 2, "take QC": 3}
    assert list(question.schema()["properties"]) == ["reasoning", "move"]


@pytest.mark.parametrize(
    ("game", "words"),
    [
        ("gin:knock_reward=0.25,gin_reward=3", ["A knock pays 0.25 and gin pays 3.0"]),
        ("gin-standard:knock_limit=7,gin_bonus=20,undercut_bonus=11", ["7 or less", "Gin scores 20", "plus 11"]),
        ("gin-standard:tie=draw", ["A tie scores nothing", "first upcard", "pass"]),
    ],
)
def test_a_prompt_states_the_rules_in_force(game, words):
    [(question, _)] = asked(openings(1, game))
    assert all(phrase in question.system + question.user for phrase in words)


@pytest.mark.parametrize("game", GAMES)
def test_hidden_cards_never_reach_a_prompt(game, tmp_path):
    every_fact = " ".join(f"{{{{ {name} }}}}" for name in asked(openings(1, game))[0][1].facts)
    (tmp_path / "all.txt").write_text(every_fact)
    template, rng, compared = Template(tmp_path / "all.txt"), np.random.default_rng(0), 0
    for batch, live in positions(load_game(game), "simple", 6):
        view, hands = batch.view(live), batch.hands.copy()
        for (question, _), hand in zip(asked(view, template, rename=False), hands[live], strict=True):
            rival = 1 - hand["mover"]
            hidden = card_ids(int(hand["held"][rival] & ~hand["shown"][rival])) + hand["deck"][: hand["stock"]].tolist()
            named = cards(" ".join(re.findall(r"\b[2-9TJQKA][SHDC]\b", question.user)))
            assert len(set(named)) >= 10 and not set(named) & set(hidden)
        for row in live:
            reshuffle_hidden(batch.hands[row], rng)
        assert asked(batch.view(live), template)[0][0] == asked(view, template)[0][0]
        compared += (batch.hands["held"] != hands["held"]).any()
        batch.hands[:] = hands
    assert compared > 10


@pytest.mark.parametrize("game", GAMES)
def test_all_24_suit_orders_get_one_question_and_matching_moves(game):
    for view in views(game, games=1):
        [(question, scene)] = asked(view)
        others = np.concatenate([in_other_suits(view.sights, order) for order in ORDERS])
        for index, (other_question, other_scene) in enumerate(asked(with_sights(view, others))):
            # Where two suits hold the same cards, more than one order leads here, and their moves are as good.
            ways = [order for order, sight in zip(ORDERS, others, strict=True) if sight == others[index]]
            assert other_question == question
            assert other_scene.moves in [{w: moved_action(a, way) for w, a in scene.moves.items()} for way in ways]


def test_positions_share_a_question_only_if_some_suit_order_makes_them_look_the_same():
    def shape(view, row, order):
        sight = in_other_suits(view.sights[row : row + 1], order)[0]
        shown = ("hand", "pile", "top", "rival_shown", "stock", "phase", "can_plain", "can_discard", "can_knock")
        return tuple(int(sight[name]) for name in shown)

    view = views("gin", games=1)[9]
    sight = view.sights[0]
    spare = next(
        card for card in range(52) if not int(sight["hand"] | sight["pile"] | sight["rival_shown"]) >> card & 1
    )
    held, buried = card_ids(int(sight["hand"]))[0], card_ids(int(sight["pile"]) & ~(1 << int(sight["top"])))[0]
    changes = [
        {},
        {"hand": int(sight["hand"]) ^ 1 << held | 1 << spare},
        {"pile": int(sight["pile"]) | 1 << spare},
        {"top": buried},
        {"rival_shown": int(sight["rival_shown"]) | 1 << spare},
        {"stock": int(sight["stock"]) - 1},
        {"can_plain": 0b11000},
        {"phase": 0},
    ]
    near = np.repeat(view.sights, len(changes))
    for row, change in enumerate(changes):
        for name, value in change.items():
            near[name][row] = value
    assert len({question for question, _ in asked(with_sights(view, near))}) == len(changes)

    shapes = {}
    for seen in views("gin", games=6):
        for row, (question, scene) in enumerate(asked(seen)):
            assert scene.facts["deadwood"] == brute_deadwood(cards(scene.facts["hand"]))
            shapes.setdefault(question, set()).add(min(shape(seen, row, order) for order in ORDERS))
    assert all(len(merged) == 1 for merged in shapes.values()) and len(shapes) > 100


def test_the_order_of_the_moves_says_nothing_about_them():
    listings = [question.choices for question, _ in asked(openings(660))]
    places = Counter(listed.index(min(listed)) for listed in listings if len(listed) == 11)
    assert set(places) == set(range(11)) and 35 < min(places.values()) <= max(places.values()) < 90  # About 60 each.


def test_reasoning_is_given_back_in_the_real_suits():
    text = "Keep 7S, 10H and the K♦: two Clubs beat a spade. It HAS a heartbeat."
    expected = "Keep 7H, 10D and the K♣: two Spades beat a heart. It HAS a heartbeat."
    assert Renaming([1, 2, 3, 0]).in_real_suits(text) == expected


def test_a_template_saved_on_windows_gives_the_same_prompt(tmp_path):
    (tmp_path / "mine.txt").write_bytes(b"\xef\xbb\xbf" + TEMPLATE.source.replace("\n", "\r\n").encode())
    assert asked(openings(1), Template(tmp_path / "mine.txt"))[0][0] == asked(openings(1))[0][0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{{ rivals_hand }}", "'rivals_hand' is undefined; a template here may use rules, position"),
        ("fine\n{% if %}", "mine.txt, line 2"),
        ("{{ hand.__class__.__mro__ }}", "unsafe"),
        (" \n", "empty"),
    ],
)
def test_a_faulty_template_is_named_with_its_fault(text, cause, tmp_path):
    (tmp_path / "mine.txt").write_text(text)
    with pytest.raises(CoevError, match=cause):
        asked(openings(1), Template(tmp_path / "mine.txt"))


def test_the_cache_is_bounded_and_keeps_what_is_used(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    cache, keys = ReplyCache(tmp_path, 512), [digest(number) for number in range(1500)]
    for number, key in enumerate(keys):
        cache.put(key, number)
    assert 480 < len(list(tmp_path.glob("*/*"))) <= 512

    old, older, new = (f"00{name}" for name in ("old", "older", "new"))
    for key in (older, old):
        cache.put(key, key)
    for age, path in enumerate(sorted(tmp_path.glob("00/*"))):
        os.utime(path, (100 - age, 100 - age))
    assert cache.get(older) == older
    cache.put(new, new)
    assert [ReplyCache(tmp_path, 512).get(key) for key in (older, old, new)] == [older, None, new]


@pytest.mark.parametrize("damage", [b"", b"{", b"\xff", b'{"format": "coev-llm-cache/2", "reply": 1}'])
def test_a_damaged_or_later_entry_is_a_miss(damage, tmp_path):
    cache = ReplyCache(tmp_path, 256)
    cache.put(digest(1), 1)
    next(tmp_path.glob("*/*")).write_bytes(damage)
    assert cache.get(digest(1)) is None
