"""The page in real Chromium. The `browse` fixture fails any test that meets a console error or an outside request."""

import json
import random
import re
from types import SimpleNamespace

import pytest
from gin_tools import brute_deadwood, cards
from web_tools import MARKUP, RULE_SETS, Gated, Talker, plain_choice, stack, table_behind

from coev import CoevError
from coev.web import hand

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = [pytest.mark.slow, pytest.mark.long]

PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
CORNER = {"x": 8, "y": 30}  # The part of a card that its neighbour leaves uncovered.
SCATTERED = "AS 3S 5S 7S 9S 2H 4H 6H 8H TH"
OTHERS = "AD 3D 5D 7D 9D 2C 4C 6C 8C TC"


@pytest.fixture(autouse=True)
def same_deals_every_run(monkeypatch):
    monkeypatch.setattr(hand, "secrets", SimpleNamespace(randbits=random.Random(0).getrandbits))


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
    """Opens the table without the page, which would start to play it."""
    table = page.request.post(f"{server.url}api/tables", data={"opponent": opponent}).json()["id"]
    stack(server, table, *((mine, theirs) if dealer else (theirs, mine)), then, dealer)
    page.goto(f"{server.url}#table={table}")
    page.select_option("#speed", "16")
    return page


def behind(page, server):
    return table_behind(server, page.url.partition("#table=")[2])


def shown(page, holder="own"):
    """The faces in a row, from left to right."""
    read = "all => all.map(card => [card.getBoundingClientRect().x, Number(card.dataset.card)])"
    return [card for _, card in sorted(page.locator(f"#{holder}-cards [data-card]").evaluate_all(read))]


def card(page, name):
    return page.locator(f'.card[data-card="{cards(name)[0] if isinstance(name, str) else name}"]')


def my_turn(page):
    """Waits for the player's turn or the end of the hand, and says whether it was the turn."""
    page.wait_for_selector("#hint[aria-disabled=false], #showdown:not([hidden])", state="attached")
    return not page.locator("#showdown").is_visible()


def make_move(page, server, press="click"):
    state = behind(page, server).state()
    move = plain_choice(state["choices"])
    if move["card"] is not None:
        getattr(card(page, move["card"]), press)(position=CORNER)
    getattr(page.locator(f"#{move['kind']}"), press)()
    page.wait_for_selector(f'#table:not([data-step="{state["step"]}"])')


def play_hand(page, server, press="click"):
    while my_turn(page):
        make_move(page, server, press)


def drag(page, source, target):
    start, end = source.bounding_box(), target.bounding_box()
    page.mouse.move(start["x"] + 10, start["y"] + 40)
    page.mouse.down()
    page.mouse.move(end["x"] + 10, end["y"] + 40, steps=4)
    page.mouse.up()


def rows(page, selector):
    read = "all => all.map(row => [...row.cells].map(cell => cell.textContent))"
    return page.locator(f"{selector} tr").evaluate_all(read)


@pytest.mark.parametrize("rules", RULE_SETS)
def test_a_whole_hand_with_live_deadwood_a_showdown_and_its_deal_again(browse, server, rules):
    page = sit(browse(reduced_motion="no-preference"), "ace", rules, seed=8)
    dealt = behind(page, server).hand
    while my_turn(page):
        expect(page.locator("#rival-cards .card")).to_have_count(10)
        assert shown(page, "rival") == []
        expect(page.locator("#own-plate .deadwood-count b")).to_have_text(str(brute_deadwood(shown(page))))
        make_move(page, server)
    assert len(set(shown(page) + shown(page, "rival"))) == 20
    expect(page.locator("#log li")).to_have_count(len(dealt.moves))
    expect(page.locator("#sheet tbody tr")).to_have_count(1)
    expect(page.locator(".seed")).to_have_text("8")

    page.get_by_role("button", name="Replay deal").click()
    expect(page.locator("#sheet tbody tr")).to_have_count(0)
    assert behind(page, server).hand is not dealt and behind(page, server).hand.seed == 8


def test_a_whole_match_ends_at_100_and_climbs_the_ladder(browse, server):
    page = sit(browse(), "random")
    expect(page.locator("#heading")).to_contain_text("Match to 100")
    play_hand(page, server)
    while page.locator("#deal").is_visible():
        page.click("#deal")
        expect(page.locator("#showdown")).to_be_hidden()
        play_hand(page, server)
    mine, theirs = (sum(int(row[seat]) for row in rows(page, "#sheet tbody") if row[seat].isdigit()) for seat in (1, 2))
    assert mine >= 100 > theirs and rows(page, "#sheet tfoot") == [["Points", str(mine), str(theirs)]]
    expect(page.locator("#showdown .match")).to_have_text(f"You win the match, {mine} to {theirs}")

    next_rung = page.locator("#rematch small").text_content()
    page.click("#rematch")
    expect(page.locator("#rival-plate .name")).to_have_text(next_rung)
    page.get_by_role("link", name="Ladder").click()
    expect(page.locator(".rung", has_text="Beaten")).to_contain_text(["Rookie"])
    assert next_rung in page.locator(".rung").nth(5).text_content()
    expect(page.locator(".rung", has_text="Sees your cards")).to_contain_text(["Oracle"])


@pytest.mark.parametrize(
    ("mine", "theirs", "button", "headline", "sums"),
    [
        (
            "4H 5H 6H 9S 9D 9C AS 2S 3S KD", "7H 8H KS KH KC 2C 3D 5S TD QC", "#knock", "You knock +26",
            [["deadwood 2 + 3 + 5 + 10 + 10", "30"], ["deadwood 4", "4"], ["30 - 4", "26"]],
        ),
        (
            "4H 5H 6H 9S 9D 9C AS 2S 3S KD", "7H 8H KS KH KC TC JC QC AC 2D", "#knock", "Gold undercuts +26",
            [["deadwood 1 + 2", "3"], ["deadwood 4", "4"], ["4 - 3 + 25 for undercut", "26"]],
        ),
        (
            "AD 2D 3D 9S 9D 9C AS 2S 3S KD", "4S 9H KS KH KC TC JC QC AC 2C", "#gin", "You go gin +41",
            [["deadwood 1 + 2 + 4 + 9", "16"], ["no deadwood", "0"], ["16 + 25 for gin", "41"]],
        ),
    ],
    ids=["knock", "undercut", "gin"],
)  # fmt: skip
def test_the_showdown_lays_out_both_hands_and_the_arithmetic(browse, server, mine, theirs, button, headline, sums):
    page = sit_at_stacked(browse(), server, mine, theirs, "4D")
    page.dblclick("#take")  # The second click falls on the button that goes out, and must not press it.
    page.click(button)
    expect(page.locator("#showdown h2")).to_have_text(headline)
    laid = cards("7H 8H") if button == "#knock" else []
    assert [[row[1].split(" laid off")[0].replace("\u2212", "-"), row[2]] for row in rows(page, "#showdown")] == sums
    assert page.locator("#own-cards .laid").count() == page.locator("#showdown .chip").count() == len(laid)
    assert sorted(shown(page, "rival") + laid) == sorted(cards(theirs))


def test_a_reload_in_mid_hand_returns_to_the_same_position_and_order(browse, server):
    page = sit_at_stacked(browse(), server, SCATTERED, OTHERS, "KS KH QD")
    for _ in range(2):
        assert my_turn(page)
        make_move(page, server)
    drag(page, card(page, "TH"), card(page, "AS"))

    def position():
        expect(page.locator("#discard")).to_be_visible()
        words = [page.locator(part).text_content() for part in ("#log", "#prompt", "#own-plate", "#stock")]
        return shown(page), shown(page, "pile"), words

    before = position()
    assert before[0][0] == cards("TH")[0] and len(before[0]) == 11
    page.reload()
    assert position() == before
    page.get_by_role("link", name="Ladder").click()
    page.get_by_role("link", name="You v Gold").click()
    assert position() == before
    assert json.loads(page.evaluate("localStorage['coev-play']"))["format"] == "coev-play/1"
    play_hand(page, server)


def test_a_reload_while_the_rival_thinks_waits_for_the_same_move(browse, server):
    server.seat(agent := Gated())
    page = sit_at_stacked(browse(), server, SCATTERED, OTHERS, "KS", "test", dealer=0)
    assert agent.entered.acquire(timeout=30)
    with page.expect_request("**/wait"):
        page.reload()
    expect(page.locator("#prompt")).to_have_text("Test is thinking")
    agent.gate.set()
    expect(page.locator("#log li")).to_have_text(["Test passed"])


def test_watching_shows_both_hands_and_obeys_pause_step_and_play(browse, server):
    page = sit(browse(), "gold", player="ace", seed=9, speed="0.5")
    page.get_by_role("button", name="Pause").click()
    page.reload()  # So that no move is still on its way.
    expect(page.locator("#run")).to_have_text("Play")
    page.select_option("#speed", "16")
    assert len(shown(page)) >= 10 and len(shown(page, "rival")) >= 10
    moves = len(behind(page, server).hand.moves)
    page.get_by_role("button", name="Step").click()
    expect(page.locator("#log li")).to_have_count(moves + 1)
    page.wait_for_timeout(400)  # Many moves' time at this speed.
    assert len(behind(page, server).hand.moves) == moves + 1
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator("#sheet tbody tr").nth(1)).to_be_visible()
    assert behind(page, server).state()["sheet"][0]["seed"] == "9"


def test_the_coach_advises_on_request_and_the_review_marks_a_difference(browse, server):
    page = sit(browse(), "gold", "gin", seed=8)
    while my_turn(page) and not page.locator("#discard").is_visible():
        make_move(page, server)
    expect(page.locator(".badge")).to_have_count(0)
    page.get_by_role("button", name="Ask Ace").click()
    expect(page.locator("#advice li")).to_have_count(3)
    expect(page.locator(".badge.best")).to_have_text(re.compile(r"\d+%"))
    expect(page.locator("#belief td")).to_have_count(52)
    expect(page.locator("#belief td.yours")).to_have_count(11)
    table = behind(page, server)
    worst = [move for move in table.advice()["moves"] if move["kind"] == "discard"][-1]["card"]
    departure = len(table.hand.moves)
    card(page, worst).dblclick(position=CORNER)
    expect(page.locator(".badge, #belief td")).to_have_count(0)
    page.get_by_label("Every turn").check()
    expect(page.locator("#belief td")).to_have_count(52)
    page.get_by_label("Every turn").uncheck()
    play_hand(page, server)

    page.get_by_role("button", name="Review").click()
    expect(page.locator("#timeline")).to_be_visible()
    expect(page.locator("#advice")).to_contain_text(f"differed on {page.locator('[data-differs]').count()} of")
    page.locator("#log li").nth(departure).get_by_role("button").click()
    expect(page.locator("#prompt")).to_contain_text("Ace would")
    assert page.locator("#log li[aria-current][data-differs]").count() == 1
    assert worst in shown(page) and len(shown(page, "rival")) == 10
    page.get_by_role("button", name="Next move").click()
    assert worst in shown(page, "pile")
    page.get_by_role("button", name="Done").click()
    expect(page.locator("#showdown")).to_be_visible()


def test_the_hand_groups_sorts_and_drags_and_a_drag_draws_and_discards(browse, server):
    page = sit_at_stacked(browse(), server, "9S 9H 9C 2H 4H KH AS QS 3C 5D", "AD 3D 7D JD 2C 4C 6C 8C TC 6S", "KS JS")
    assert my_turn(page) and shown(page) == cards("9S 9H 9C AS 2H 3C 4H 5D QS KH")
    expect(page.locator(".bracket")).to_have_text(["set", "deadwood"])
    page.click("#sort")
    assert shown(page) == cards("9S 9H 9C AS QS 2H 4H KH 3C 5D")
    page.click("#group")
    assert shown(page) == cards("AS 9S QS 2H 4H 9H KH 3C 9C 5D")
    expect(page.locator("[data-meld]")).to_have_count(3)
    page.click("#group")
    drag(page, card(page, "5D"), card(page, "AS"))
    assert shown(page) == cards("9S 9H 9C 5D AS QS 2H 4H KH 3C") and page.locator(".bracket").count() == 2
    drag(page, card(page, "9S"), card(page, "3C"))
    assert shown(page) == cards("9H 9C 5D AS QS 2H 4H KH 3C 9S") and page.locator(".bracket").count() == 0

    drag(page, page.locator("#pile"), card(page, "QS"))
    expect(page.locator("#own-cards .card")).to_have_count(11)
    drag(page, card(page, "KS"), page.locator("#pile"))  # Just taken, so it comes back.
    expect(page.locator("#notice")).to_contain_text("cannot be discarded")
    drag(page, card(page, "KH"), page.locator("#pile"))
    expect(page.locator("#log li").nth(1)).to_contain_text("king of hearts")
    assert my_turn(page)
    drag(page, page.locator("#stock"), card(page, "QS"))
    expect(page.locator("#log li").last).to_contain_text("You drew")


def test_a_whole_hand_by_keyboard_with_every_control_named(browse, server):
    page = sit(browse(), "gold", seed=10)
    page.locator("#stock").focus()
    while my_turn(page):
        state = behind(page, server).state()
        move = plain_choice(state["choices"])
        if move["kind"] == "discard":
            page.keyboard.press("ArrowLeft")
            while page.locator(".card.picked:focus").get_attribute("data-card") != str(move["card"]):
                page.keyboard.press("ArrowLeft")
            last_shed = page.locator("#felt").aria_snapshot()
        page.keyboard.press({"discard": "Enter", "knock": "k", "gin": "g"}.get(move["kind"], "d"))
        page.wait_for_selector(f'#table:not([data-step="{state["step"]}"])')
    assert len(re.findall(r'button "\w+ of \w+s, (?:deadwood|in a set|in a run)', last_shed)) == 11
    assert 'group "Hand of Gold: 10 cards"' in last_shed and 'button "Stock, ' in last_shed
    assert not re.search(r"- (button|img|combobox|checkbox|link)(?! \")", page.locator("body").aria_snapshot())
    expect(page.get_by_role("status")).to_contain_text("point")
    page.keyboard.press("n")
    expect(page.locator("#heading")).to_contain_text("Hand 2")

    assert my_turn(page)
    order = shown(page)
    card(page, order[-1]).focus()
    page.keyboard.press("Shift+ArrowLeft")
    assert shown(page) == [*order[:-2], order[-1], order[-2]]
    expect(card(page, order[-1])).to_be_focused()


def test_a_whole_hand_by_touch_fits_a_phone(browse, server):
    def fits():
        read = "all => all.map(item => item.getBoundingClientRect().toJSON())"
        for box in page.locator(":is(#table button, .card, #showdown):visible:not(#panels *)").evaluate_all(read):
            assert box["left"] >= 0 and box["right"] <= 375 and box["top"] >= 0 and box["bottom"] <= 667
        return page.evaluate("document.documentElement.scrollWidth") == 375

    page = browse(**PHONE)
    expect(page.locator(".rung")).to_have_count(7)
    assert fits()
    sit(page, "oracle", seed=12)
    expect(page.locator("#rival-plate")).to_contain_text("Sees your cards")
    assert my_turn(page) and fits()

    order, touch = shown(page), page.context.new_cdp_session(page)
    start, end = (card(page, order[place]).bounding_box() for place in (-1, 0))
    for kind, box in (("touchStart", start), ("touchMove", end), ("touchEnd", None)):
        points = [{"x": box["x"] + 10, "y": box["y"] + 40}] if box else []
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        page.wait_for_timeout(200)  # A finger that lifts at speed is a fling, and the next tap only stops that.
    expect(page.locator("#own-cards .card").first).to_have_attribute("data-card", str(order[-1]))

    page.get_by_role("button", name="Coach").tap()
    expect(page.locator("#belief table")).to_be_visible()
    page.get_by_role("button", name="Close").tap()
    play_hand(page, server, "tap")
    assert fits() and page.locator("#showdown").evaluate("panel => panel.scrollHeight <= panel.clientHeight")
    page.get_by_role("button", name="Moves").tap()
    expect(page.locator("#log li").last).to_be_in_viewport()
    page.locator("#review").tap()
    expect(page.locator("#timeline")).to_be_visible()
    assert fits()


@pytest.mark.parametrize(("motion", "moving"), [("no-preference", True), ("reduce", False)])
def test_cards_move_unless_reduced_motion_is_asked_for(browse, motion, moving):
    page = browse(reduced_motion=motion)
    page.evaluate("""() => {
        const animate = Element.prototype.animate;
        window.animated = 0;
        Element.prototype.animate = function (...given) { window.animated++; return animate.apply(this, given); };
    }""")
    assert my_turn(sit(page))
    assert page.evaluate("window.animated >= 21" if moving else "window.animated === 0")


def test_names_reasons_and_failures_are_shown_as_text_and_a_failure_can_be_retried(browse, server):
    server.seat(Talker(CoevError(f"no answer {MARKUP}")), MARKUP)
    page = browse()
    page.check("[name=rules][value=gin]")
    expect(page.locator(".rung:has([value=guest-1]) .who b")).to_have_text(MARKUP)
    sit_at_stacked(page, server, "4H 5H 6H 9S 9D 9C AS 2S 3S KD", OTHERS.replace("9D", "JS"), "KS 4D", "test", dealer=0)
    expect(page.locator("#prompt")).to_have_text(f"{MARKUP} could not move. no answer {MARKUP}")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#log li")).to_have_text([f"{MARKUP} passed fallback"])
    assert "secret" not in page.content()
    play_hand(page, server)
    expect(page.locator("#log blockquote").first).to_have_text(f"secret 1 {MARKUP}")
    expect(page.locator("#rival-plate .name")).to_have_text(MARKUP)
    assert page.locator("img").count() == 0


def test_another_browser_is_turned_away_and_a_stale_tab_catches_up(browse, server):
    page = sit_at_stacked(browse(), server, SCATTERED, OTHERS, "KS")
    stranger, tab = browse(), page.context.new_page()
    stranger.goto(page.url)
    expect(stranger.get_by_role("alert")).to_contain_text("belongs to another browser")
    expect(stranger.locator("#start")).to_be_visible()

    tab.goto(page.url)
    expect(tab.locator("#pass")).to_be_visible()
    page.click("#take")
    expect(page.locator("#discard")).to_be_visible()
    tab.click("#pass")
    expect(tab.locator("#log li")).to_have_text([re.compile("You took")])
    assert [re.search(r"status of (\d+)", fault)[1] for fault in browse.faults] == ["404", "409"]
    browse.faults.clear()


def test_a_lost_connection_loses_no_move(browse, server):
    page = sit_at_stacked(browse(), server, SCATTERED, OTHERS, "KS")
    page.route("**/move", lambda route: (route.fetch(), route.abort()), times=1)  # It lands, and the reply is lost.
    page.click("#take")
    expect(page.locator("#prompt")).to_have_text("The server cannot be reached.")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#log li")).to_have_text([re.compile("You took")])
    assert len(browse.faults) == 1 and "ERR_FAILED" in browse.faults.pop()


def test_the_lobby_explains_the_rules_refuses_a_bad_seed_and_ignores_foreign_storage(browse, server):
    page = browse()
    page.evaluate("""localStorage["coev-play"] = '{"format": "coev-play/2", "beaten": 7}'""")
    page.reload()
    page.get_by_role("button", name="How to play").click()
    expect(page.get_by_role("dialog")).to_contain_text("deadwood")
    page.keyboard.press("Escape")
    page.get_by_text("Replay a deal").click()
    for seed in ("12x", str(2**63)):
        page.fill("[name=seed]", seed)
        page.click("#start")
        expect(page.get_by_role("alert")).to_contain_text("A seed is a whole number")
    assert not server.room._tables
