"""Plays the page as a person would, looking behind the server only to choose a move."""

import re

import pytest
from gin_tools import cards
from web_tools import plain_choice

expect = pytest.importorskip("playwright.sync_api").expect

PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
CORNER = {"x": 8, "y": 30}  # The part of a card that its neighbour leaves uncovered.
SCATTERED = "AS 3S 5S 7S 9S 2H 4H 6H 8H TH"
OTHERS = "AD 3D 5D 7D 9D 2C 4C 6C 8C TC"


def sit(page, opponent="gold", rules="gin-standard", seed=None, player=None, speed="16"):
    page.check(f"[name=rules][value={rules}]")
    page.check(f"[name=opponent][value={opponent}]")
    if player:
        page.check("[name=mode][value=watch]")
        page.select_option("[name=player]", player)
    if seed is not None:
        page.get_by_text("Replay a deal").click()
        page.fill("[name=seed]", str(seed))
    page.click("#start")
    page.select_option("#speed", speed)
    return page


def sit_at_stacked(page, server, mine, theirs, then, opponent="gold", dealer=1):
    server.stack(*((mine, theirs) if dealer else (theirs, mine)), then, dealer)
    return sit(page, opponent)


def behind(page, server):
    return server.table(re.search(r"#table=([\w-]+)", page.url)[1])


def come_to_rest(page):
    """A card in flight is neither where it was nor where it will be."""
    page.evaluate("""async () => {
        const moving = () => [...document.querySelectorAll(".card")].flatMap(card => card.getAnimations());
        while (moving().length) await Promise.allSettled(moving().map(motion => motion.finished));
    }""")


def shown(page, holder="own"):
    """The faces in a row, from left to right."""
    come_to_rest(page)
    read = "all => all.map(card => [card.getBoundingClientRect().x, Number(card.dataset.card)])"
    return [card for _, card in sorted(page.locator(f"#{holder}-cards [data-card]").evaluate_all(read))]


def card(page, name):
    return page.locator(f'.card[data-card="{cards(name)[0] if isinstance(name, str) else name}"]')


def press(page, selector, how="click"):
    """After the moment in which the page would take it for the second half of a double tap."""
    page.wait_for_selector(selector)
    page.wait_for_timeout(500)
    getattr(page.locator(selector), how)()


def my_turn(page):
    """Waits for the player's turn or the end of the hand, and says whether it was the turn."""
    page.wait_for_selector("#hint[aria-disabled=false], #showdown:not([hidden])", state="attached")
    return not page.locator("#showdown").is_visible()


def make_move(page, server, how="click", seat=0):
    state = behind(page, server).state(seat)
    move = plain_choice(state["choices"])
    if move["card"] is not None:
        getattr(card(page, move["card"]), how)(position=CORNER)
    # The two ends of a button by turns, or two quick moves would be a double tap.
    across = 15 + 70 * (sum(made["seat"] == 0 for made in state["log"]) % 2)
    getattr(page.locator(f"#{move['kind']}"), how)(position={"x": across, "y": 20})
    page.wait_for_selector(f'#table:not([data-step="{state["step"]}"])')


def play_hand(page, server, how="click"):
    while my_turn(page):
        make_move(page, server, how)


def drag(page, source, target, by=(0, 0)):
    come_to_rest(page)
    start, end = source.bounding_box(), target.bounding_box()
    page.mouse.move(start["x"] + 10, start["y"] + 40)
    page.mouse.down()
    page.mouse.move(end["x"] + 10 + by[0], end["y"] + 40 + by[1], steps=4)
    page.mouse.up()


def boxes(page, selector):
    come_to_rest(page)
    read = "all => all.filter(one => one.checkVisibility({visibilityProperty: true}))"
    return page.locator(selector).evaluate_all(f"{read}.map(one => one.getBoundingClientRect().toJSON())")


def assert_fits(page, selector="#table button:not(#panels *, #overview *, #showdown *), .card, #showdown, .badge"):
    width, height = page.viewport_size.values()
    found = boxes(page, selector)
    assert found and page.evaluate("document.documentElement.scrollWidth") <= width
    for box in found:
        assert box["left"] >= 0 and box["right"] <= width and box["top"] >= 0 and box["bottom"] <= height


def assert_apart(page, one, other):
    for first in boxes(page, one):
        for second in boxes(page, other):
            sides = [("left", "right"), ("top", "bottom")]
            assert any(min(first[end], second[end]) <= max(first[start], second[start]) for start, end in sides)


def rows(page, selector):
    read = "all => all.map(row => [...row.cells].map(cell => cell.textContent))"
    return page.locator(f"{selector} tr").evaluate_all(read)
