"""Reading the move out of what a model wrote."""

import json

import pytest

from coev.llm.prompts.questions import Question, Reply, UnusableReply

MOVES = ("discard TH", "discard 2S", "knock with 2S", "knock with 9C", "draw from the stock", "go gin")
SPELLINGS = {"discard 10H": "discard TH", "discard 10♥": "discard TH", "discard 10S": "discard TS"}


def read(content, choices=MOVES, thinking=""):
    return Question("", "", "move", choices, 100, spellings=SPELLINGS).read(Reply(content, thinking, False))


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        *[(said, "discard TH") for said in ("discard 10H", "Discard 10h.", "discard **TH**", "**TH**", "`10H`")],
        *[(said, "discard TH") for said in ("discard the 10♥\ufe0f", " DISCARD_TH\n", "discard: 'TH'", "<b>TH</b>")],
        ("knock 2S", "knock with 2S"),
        ("9C", "knock with 9C"),
        ("draw from stock", "draw from the stock"),
        ("Gin!", "go gin"),
    ],
)
def test_other_spellings_of_a_move_are_read(said, meant):
    assert read(json.dumps({"move": said})) == read(said) == (meant, "")


@pytest.mark.parametrize(
    "said",
    [
        *["2S", "**2S**", "discard", "knock"],  # Each fits two moves.
        *["discard 10S", "knock with TH", "T", "from", "the", "**", "", None, True, 1, ["discard TH", "go gin"]],
        *["do not discard TH", "discard TH or discard 2S", "~~discard TH~~"],
    ],
)
def test_words_that_fit_no_move_or_several_are_not_guessed_at(said):
    with pytest.raises(UnusableReply):
        read(json.dumps({"move": said}))


def test_marks_that_tell_choices_apart_are_kept():
    assert [read(said, ("Bb4", "bb4"))[0] for said in ("**Bb4**", "bb4.")] == ["Bb4", "bb4"]
    assert [read(f'{{"move": {said}}}', ("1", "-1", "10"))[0] for said in (1, -1, 10.0)] == ["1", "-1", "10"]
    assert read("2", ("column 1", "column 2"))[0] == "column 2"
    for said, choices in [("BB4", ("Bb4", "bb4")), ("0.5", ("0", "5")), (".5", ("0", "5")), ("2", ("fold", "bet 2"))]:
        with pytest.raises(UnusableReply):
            read(said, choices)


def test_a_string_may_hold_a_raw_newline_or_tab():
    assert read('{"reasoning": "This.\n\tThat.", "Move": "go gin"}') == ("go gin", "This.\n\tThat.")


def test_an_answer_may_not_give_two_moves_though_thinking_may_change_its_mind():
    two = '{"move": "go gin"} or {"move": "discard TH"}'
    for content in (two, '{"move": "go gin", "move": "discard TH"}'):
        with pytest.raises(UnusableReply, match="could mean 'discard TH' or 'go gin'"):
            read(content)
    assert read("", thinking=two)[0] == read('As {"move": "..."}: {"move": "discard TH"}')[0] == "discard TH"


def test_deep_nesting_is_only_an_unusable_reply():
    with pytest.raises(UnusableReply, match="no JSON"):
        read('{"move": ' + "[" * 100_000)
