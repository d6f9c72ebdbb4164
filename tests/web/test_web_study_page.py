"""The coach, the review, the history and the retries, in a browser."""

import re

import pytest
from gin_tools import cards
from page_tools import CORNER, OTHERS, card, expect, play_hand, press, rows, shown, sit_at_stacked
from web_tools import QUEENS

pytestmark = [pytest.mark.slow, pytest.mark.long]


def test_a_blunder_is_advised_against_reviewed_found_in_the_history_and_retried(browse, server):
    page = sit_at_stacked(browse(), server, QUEENS, OTHERS, "3H")
    page.click("#take")
    expect(page.locator("#discard")).to_be_visible()
    expect(page.locator(".badge")).to_have_count(0)
    page.get_by_role("button", name="Ask Ace").click()
    expect(page.locator("#advice li")).to_have_count(3)
    expect(page.locator(".badge.fine")).to_have_text(re.compile(r"discard .* \W?\d+%"))
    expect(page.locator("#belief td.yours")).to_have_count(11)
    card(page, "QH").dblclick(position=CORNER)
    expect(page.locator(".badge, #belief td")).to_have_count(0)
    page.get_by_label("Every turn").check()
    expect(page.locator("#belief td")).to_have_count(52)
    page.get_by_label("Every turn").uncheck()
    play_hand(page, server)

    press(page, "#review")
    expect(page.locator("#overview .graph")).to_be_visible()
    figures = page.locator("#overview .figure").all_text_contents()
    deal, draws, play, rival = (float(figure.replace("\u2212", "-")) for figure in figures)
    result = float(re.search(r"add up to (\S+),", page.inner_text("#overview").replace("\u2212", "-"))[1])
    assert deal + draws + play + rival == pytest.approx(result, abs=0.3) and play < -6
    page.locator("#overview li", has_text="queen of hearts").first.click()
    blunder = re.compile(r"Blunder\. Breaks your queens: deadwood \d+ to \d+.* by [\d.]+ ± [\d.]+ points")
    for _ in range(2):
        expect(page.locator("#prompt")).to_have_text(re.compile(f".*{blunder.pattern}.*"))
        assert cards("QH")[0] in shown(page) and len(shown(page, "rival")) == 10
        page.reload()
    page.get_by_role("button", name="Next move").click()
    assert cards("QH")[0] in shown(page, "pile")
    page.get_by_role("button", name="Done").click()
    expect(page.locator("#showdown")).to_be_visible()

    page.get_by_role("link", name="Ladder").click()
    page.get_by_role("link", name="Your history").click()
    expect(page.locator("#trends")).to_contain_text(f"{-play:.1f} points a hand, on average over your last 1")
    assert rows(page, "#records tbody")[0][0] == "Gold"
    page.locator("#hands a").click()
    expect(page.locator("#overview .figure")).to_have_text(figures)
    page.go_back()
    page.get_by_role("link", name="Retry my mistakes").click()
    expect(page.locator("#prompt")).to_contain_text("You went wrong here")
    while page.locator("#log li").count() != 1:  # Any later mistake of that hand comes first.
        if page.locator("#discard").is_visible():
            page.locator(".card.mine:not(.barred)").first.dblclick(position=CORNER)
        else:
            page.keyboard.press("d")
        with page.expect_response("**/mistake"):
            press(page, "#next")
        expect(page.locator("#prompt")).to_contain_text("You went wrong here")
    assert shown(page, "rival") == []
    card(page, "KC").dblclick(position=CORNER)
    expect(page.locator("#prompt")).to_have_text(
        re.compile(r"Fine\..*In the game you chose to discard.*queen of hearts")
    )
