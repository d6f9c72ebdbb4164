"""Small screens, restarts, stale tabs and failing models, in Chromium and in Firefox."""

import re
from contextlib import closing

import pytest
from llm_tools import Http, Scripted, first_choice, said, spec
from page_tools import (
    OTHERS,
    PHONE,
    SCATTERED,
    assert_apart,
    assert_fits,
    behind,
    boxes,
    card,
    expect,
    make_move,
    my_turn,
    play_hand,
    press,
    shown,
    sit,
    sit_at_stacked,
)

from coev import load_agent

pytestmark = [pytest.mark.slow, pytest.mark.long]
in_both = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)
NEAR_KNOCK = "4H 5H 6H 9S 9D 9C AS 2S 3S KD", OTHERS.replace("9D", "JS"), "4D"


def assert_whole_table_fits(page, how):
    assert my_turn(page)
    getattr(page.locator("#take"), how)()
    expect(page.locator("#knock")).to_be_visible()
    for drawer, part in (("Coach", "#advice li"), ("Score", "#sheet tfoot"), ("Moves", "#log li")):
        getattr(page.get_by_role("button", name=drawer), how)()
        expect(page.locator(part).first).to_be_in_viewport()
        assert_fits(page)
        assert_apart(page, "#panels", ".slot, .card.mine, #actions")
    expect(page.locator(".badge").first).to_have_text(re.compile("knock|discard"))
    getattr(page.get_by_role("button", name="Close"), how)()
    getattr(page.locator("#knock"), how)()
    expect(page.locator("#showdown")).to_be_visible()
    assert_fits(page)
    assert page.locator("#showdown").evaluate("panel => panel.scrollHeight <= panel.clientHeight + 1")
    press(page, "#review", how)
    expect(page.locator("#overview .graph")).to_be_in_viewport()
    press(page, "#forward", how)
    expect(page.locator("#timeline")).to_be_visible()
    assert_fits(page)


@in_both
@pytest.mark.parametrize("size", [(640, 360), (844, 390)], ids=str)
def test_a_sideways_phone_shows_the_whole_table(browse, server, size):
    page = browse(viewport=dict(zip(("width", "height"), size, strict=True)))
    assert_whole_table_fits(sit_at_stacked(page, server, *NEAR_KNOCK), "click")


def test_an_upright_phone_plays_by_touch_with_targets_of_44_pixels(browse, server):
    page = browse(**PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    sit_at_stacked(page, server, *NEAR_KNOCK, "oracle")
    expect(page.locator("#rival-plate")).to_contain_text("Sees your cards")
    order, touch = shown(page), page.context.new_cdp_session(page)
    start, end = (card(page, order[place]).bounding_box() for place in (-1, 0))
    for kind, box in (("touchStart", start), ("touchMove", end), ("touchEnd", None)):
        points = [{"x": box["x"] + 10, "y": box["y"] + 40}] if box else []
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        page.wait_for_timeout(200)  # A finger that lifts at speed is a fling, and the next tap only stops that.
    expect(page.locator("#own-cards .card").first).to_have_attribute("data-card", str(order[-1]))
    page.get_by_role("button", name="Coach").tap()
    expect(page.locator("#belief table")).to_be_visible()
    assert min(min(box["width"], box["height"]) for box in boxes(page, "#table :is(button, a, select, label)")) >= 44
    page.get_by_role("button", name="Close").tap()
    assert_whole_table_fits(page, "tap")


@in_both
def test_a_match_goes_on_after_a_restart_and_the_lobby_can_be_tried_again(browse, server):
    page = sit(browse(), seed=8)
    assert my_turn(page)
    make_move(page, server)
    assert my_turn(page)
    before = shown(page), page.locator("#log").text_content()
    server.stop()
    page.get_by_role("link", name="Ladder").click()
    expect(page.locator("#waiting")).to_contain_text("The server cannot be reached.")
    server.start()
    page.get_by_role("button", name="Try again").click()
    page.get_by_role("link", name="You v Gold").click()
    expect(page.locator("#own-cards .card:visible")).to_have_count(len(before[0]))
    expect(page.locator("#log")).to_have_text(before[1])
    assert shown(page) == before[0]
    server.restart()
    page.reload()
    play_hand(page, server)


def sit_with_model(page, server, model):
    server.seat(load_agent(spec(host=model.url, cache="off", retries=0), "gin-standard"), "Model")
    page.reload()
    return sit_at_stacked(page, server, SCATTERED, OTHERS, "KS", "test", dealer=0)


@in_both
def test_a_failing_model_makes_no_move_and_none_of_its_words_are_shown(browse, server):
    faults = {
        "Its model's server answered with error 500.": Http(500),
        "Its model answered, but named no legal move.": said("I hold A♦ 3♦ and the ten of clubs."),
    }
    with closing(Scripted(lambda request: next(iter(faults.values()), None) or first_choice(request))) as model:
        page = sit_with_model(browse(), server, model)
        for words in list(faults):
            expect(page.locator("#prompt")).to_have_text(f"Model made no move. {words}")
            assert not behind(page, server).hand.moves and "I hold" not in page.content()
            del faults[words]
            press(page, "#retry")
        expect(page.locator("#log li").first).to_contain_text("Model")


@in_both
def test_a_hanging_model_shows_the_time_so_far_and_can_be_left(browse, server):
    with closing(Scripted(shut=True)) as model:
        page = sit_with_model(browse(), server, model)
        expect(page.locator("#stop")).to_contain_text("2 s so far")
        page.reload()
        expect(page.locator("#prompt")).to_have_text("Model is thinking")
        expect(page.locator("#stop")).to_contain_text(re.compile(r"([3-9]|\d\d) s so far"))
        page.click("#stop")
        expect(page.locator("#prompt")).to_have_text("Model made no move. You stopped waiting for it.")
        model.gate.set()
        press(page, "#retry")
        expect(page.locator("#log li").first).to_contain_text("Model")


def test_another_browser_is_turned_away_and_a_stale_tab_catches_up_and_says_so(browse, server):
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
    expect(tab.get_by_role("alert")).to_have_text("This tab was behind, so nothing was played. It has caught up.")


def test_a_lost_connection_loses_no_move(browse, server):
    page = sit_at_stacked(browse(), server, SCATTERED, OTHERS, "KS")
    page.route("**/move", lambda route: (route.fetch(), route.abort()), times=1)  # It lands, and the reply is lost.
    page.click("#take")
    expect(page.locator("#prompt")).to_have_text("The server cannot be reached.")
    press(page, "#retry")
    expect(page.locator("#log li")).to_have_text([re.compile("You took")])
