"""The page in real Chromium. The `browse` fixture fails any test that meets a console error or an outside request."""

import json
import re

import pytest
from gin_tools import brute_deadwood, cards
from page_tools import (
    CORNER,
    OTHERS,
    SCATTERED,
    behind,
    card,
    drag,
    expect,
    make_move,
    my_turn,
    play_hand,
    press,
    rows,
    shown,
    sit,
    sit_at_stacked,
)
from web_tools import MARKUP, RULE_SETS, Scripted, Talker, plain_choice

pytestmark = [pytest.mark.slow, pytest.mark.long]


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
    assert behind(page, server).hand is not dealt and behind(page, server).hand.deal.seed == 8


def test_a_whole_match_ends_at_100_and_climbs_the_ladder(browse, server):
    page = sit(browse(), "random")
    expect(page.locator("#heading")).to_contain_text("Match to 100")
    play_hand(page, server)
    while page.locator("#deal").is_visible():
        page.keyboard.press("n")
        expect(page.locator("#showdown")).to_be_hidden()
        play_hand(page, server)
    mine, theirs = (sum(int(row[seat]) for row in rows(page, "#sheet tbody") if row[seat].isdigit()) for seat in (1, 2))
    assert mine >= 100 > theirs and rows(page, "#sheet tfoot") == [["Points", str(mine), str(theirs)]]
    expect(page.locator("#showdown .match")).to_have_text(f"You win the match, {mine} to {theirs}")

    next_rung = page.locator("#rematch small").text_content()
    press(page, "#rematch")
    expect(page.locator("#rival-plate .name")).to_have_text(next_rung)
    page.get_by_role("link", name="Ladder").click()
    expect(page.locator(".rung", has_text="Beaten")).to_contain_text(["Rookie"])
    assert next_rung == "Beginner"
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
    press(page, button)
    expect(page.locator("#showdown h2")).to_have_text(headline)
    laid = cards("7H 8H") if button == "#knock" else []
    assert [[row[1].split(" laid off")[0].replace("\u2212", "-"), row[2]] for row in rows(page, "#showdown")] == sums
    assert page.locator("#own-cards .laid").count() == page.locator("#showdown .chip").count() == len(laid)
    assert sorted(shown(page, "rival") + laid) == sorted(cards(theirs))
    why = ["You knocked on 4, but Gold had only 3 after laying off."] if "undercut" in headline else []
    expect(page.locator(".cause")).to_have_text(why)


def test_a_dead_hand_says_why_and_a_double_tap_on_next_hand_only_deals(browse, server):
    class Drawer(Scripted):
        def act(self, view):
            return view.mask()[:, :58].argmax(axis=1)  # It draws, and never knocks.

    server.seat(Drawer())
    page = sit(browse(), "test")
    while my_turn(page):
        step = behind(page, server).record.step
        if page.locator("#discard").is_visible():
            page.locator(".card.fresh").dblclick(position=CORNER)
        else:
            page.keyboard.press("d")
        page.wait_for_selector(f'#table:not([data-step="{step}"])')
    expect(page.locator(".cause")).to_have_text("A dead hand: the stock was down to two cards, with no knock.")

    page = sit_at_stacked(browse(), server, "AS 2S 3S 9S 9D 9C 4H 5H 6H KD", OTHERS.replace("9D", "JS"), "4D", dealer=0)
    play_hand(page, server)  # The player dealt it, and so is offered the next upcard.
    page.wait_for_timeout(500)
    place = page.locator("#deal").bounding_box()
    page.mouse.click(place["x"] + 40, place["y"] + 20)
    page.wait_for_selector("#take[aria-disabled=false]")
    page.mouse.click(place["x"] + 40, place["y"] + 20)
    page.wait_for_timeout(200)
    assert (behind(page, server).record.hand_number, behind(page, server).hand.moves) == (2, [])


def test_house_rules_reach_the_table_and_its_showdown(browse, server):
    page = browse()
    page.select_option("[name=target]", "50")
    for rule in ("Bonuses", "Oklahoma"):
        page.get_by_label(rule).check()
    page.check("[name=opponent][value=ace]")
    expect(page.locator("#training")).to_have_text(
        "Ace was trained for matches to 100. It has never played a match to 50 or Oklahoma."
    )
    sit_at_stacked(page, server, "AS 2S 3S 9S 9D 9C 4H 5H 6H KD", OTHERS.replace("9D", "JS"), "4S")
    expect(page.locator("#heading")).to_contain_text("To 50 · knock on 4 · double")
    page.keyboard.press("t")
    press(page, "#gin")
    expect(page.locator("#showdown .match")).to_have_text(
        "You win the match, 162 to 0 With bonuses, 387 (game 100, box 25, shutout 100) to 0"
    )
    assert rows(page, "#showdown")[2] == ["Score", "(56 + 25 for gin) \N{MULTIPLICATION SIGN} 2 for a spade", "162"]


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


def test_watching_shows_both_hands_and_obeys_pause_step_and_play(browse, server):
    page = sit(browse(), "gold", player="ace", seed=9, speed="0.5")
    page.get_by_role("button", name="Pause").click()
    page.reload()  # So that no move is still on its way.
    expect(page.locator("#run")).to_have_text("Play")
    page.select_option("#speed", "16")
    assert len(shown(page)) >= 10 and len(shown(page, "rival")) >= 10
    moves = len(behind(page, server).hand.moves)
    page.locator("#speed").press("ArrowLeft")
    page.locator("#speed").press("ArrowRight")
    expect(page.locator("#log li")).to_have_count(moves + 1)
    page.wait_for_timeout(400)  # Many moves' time at this speed.
    assert len(behind(page, server).hand.moves) == moves + 1 and page.input_value("#speed") == "16"
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator("#sheet tbody tr").nth(1)).to_be_visible()
    assert behind(page, server).state(0)["sheet"][0]["seed"] == "9"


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
    drag(page, card(page, "KH"), card(page, "9H"), by=(0, -150))  # High, but not over the pile.
    assert shown(page)[0] == cards("KH")[0]
    drag(page, card(page, "KH"), page.locator("#pile"))
    expect(page.locator("#log li").nth(1)).to_contain_text("king of hearts")
    assert my_turn(page)
    drag(page, page.locator("#stock"), card(page, "QS"))
    expect(page.locator("#log li").last).to_contain_text("You drew")


def test_a_whole_hand_by_keyboard_with_every_control_named(browse, server):
    page = sit(browse(), "gold", seed=10)
    page.locator("#stock").focus()
    while my_turn(page):
        state = behind(page, server).state(0)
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


def test_names_and_reasons_are_shown_as_text_and_a_guest_of_the_other_rules_is_offered(browse, server):
    server.seat(Talker(), MARKUP)
    page = browse()
    guest = page.locator(".rung", has_text="Benchmark rules")
    expect(guest.locator(".who b")).to_have_text(MARKUP)
    guest.click()
    expect(page.locator("[name=rules][value=gin]")).to_be_checked()
    expect(page.locator("#training")).to_have_text(f"{MARKUP} was trained for the benchmark's rules.")
    sit_at_stacked(page, server, "4H 5H 6H 9S 9D 9C AS 2S 3S KD", OTHERS.replace("9D", "JS"), "KS 4D", "test", dealer=0)
    expect(page.locator("#log li")).to_have_text([f"{MARKUP} passed"])
    assert "secret" not in page.content()
    play_hand(page, server)
    expect(page.locator("#log blockquote").first).to_have_text(f"secret 1 {MARKUP}")
    expect(page.locator("#rival-plate .name")).to_have_text(MARKUP)
    page.goto(f"{server.url}#history")
    expect(page.locator("#records tbody th")).to_have_text(MARKUP)
    assert page.locator("img").count() == 0


def test_two_people_play_by_a_link(browse, server):
    host, friend = browse(), browse()
    host.check("[name=mode][value=friend]")
    host.click("#start")
    expect(host.locator("#only-here")).to_be_visible()
    friend.goto(host.get_by_role("textbox", name="Link").input_value())
    expect(host.locator("#invitation")).to_be_hidden()
    pages, table = (host, friend), behind(host, server)
    while (seat := table.hand.mover) is not None:
        pages[seat].wait_for_selector(f'#table[data-step="{table.record.step}"]')
        assert shown(pages[seat], "rival") == []
        make_move(pages[seat], server, seat=seat)
    press(host, "#deal")
    expect(friend.locator("#deal")).to_contain_text("your friend is ready")
    press(friend, "#deal")
    expect(host.locator("#heading")).to_contain_text("Hand 2")
    assert not set(shown(host)) & set(shown(friend))
    server.restart()
    friend.get_by_role("link", name="Ladder").click()
    friend.get_by_role("button", name="Give up").click()
    expect(host.locator("#prompt")).to_have_text("Your friend gave this game up.")


def test_wins_in_two_tabs_and_those_in_the_browsers_storage_are_all_marked(browse, server):
    page = browse()
    page.evaluate("""localStorage["coev-play"] = '{"format": "coev-play/1", "beaten": ["ace"]}'""")
    tabs = {"random": page, "gold": page.context.new_page()}
    for opponent, tab in tabs.items():
        tab.goto(f"{server.url}?{opponent}")
        tab.select_option("[name=target]", "50")
        sit_at_stacked(tab, server, "AS 2S 3S 9S 9D 9C 4H 5H 6H KD", OTHERS.replace("9D", "JS"), "4S", opponent)
    for tab in tabs.values():
        tab.click("#take")
        press(tab, "#gin")
        tab.wait_for_selector("#rematch")
    page.get_by_role("link", name="Ladder").click()
    expect(page.locator(".rung", has_text="Beaten").locator(".who b")).to_have_text(["Ace", "Gold", "Rookie"])


def test_a_game_that_is_given_up_even_by_a_double_click_can_be_had_back(browse, server):
    page = sit(browse())
    page.get_by_role("link", name="Ladder").click()
    page.get_by_role("button", name="Give up").dblclick(delay=60)
    expect(page.locator("#open-tables li")).to_contain_text("Given up")
    press(page, "#open-tables button")
    expect(page.locator("#open-tables li")).to_contain_text("hand 1")
    page.reload()
    expect(page.locator("#open-tables li")).to_have_count(1)


def test_the_lobby_explains_the_rules_refuses_a_bad_seed_and_ignores_foreign_storage(browse, server):
    page = browse()
    page.evaluate("""localStorage["coev-play"] = '{"format": "coev-play/2", "beaten": 7}'""")
    page.reload()
    page.get_by_role("button", name="How to play").click()
    expect(page.get_by_role("dialog")).to_contain_text("deadwood")
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.go_forward()
    page.reload()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    page.wait_for_url(server.url)
    page.get_by_text("Replay a deal").click()
    for seed in ("12x", str(2**63)):
        page.fill("[name=seed]", seed)
        page.click("#start")
        expect(page.get_by_role("alert")).to_contain_text("A seed is a whole number")
    assert not server.room._tables
