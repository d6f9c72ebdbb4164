"""The centre of the paper: each published claim, their figure, ours, and a verdict."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from evidence import PUBLISHED, Evidence, Missing, Score, millions
from verdicts import NO_TEST, TOLERANCE, UNDECIDED, Test, above, at_budget, below, better, even, near, worse

REPRODUCED_AGENT = "runs/study/reproduction/trpo_s0"
STACKED_AGENT = "runs/study/confirmatory_full/stacked_s100"
NO_FIGURE = "no figure given"
_FULL, _SHORT = PUBLISHED["training"]["steps"], PUBLISHED["training"]["comparison_steps"]


class Claim(NamedTuple):
    text: str
    theirs: str
    measure: str  # What our figure is.
    find: Callable[[], Score]
    test: Test
    their_steps: float = 0  # If a shorter run cannot contradict it.
    confirmatory: bool = False  # Its test was fixed before its runs.
    again: Callable[[], Score] | None = None  # From the second plan, for a claim that the first left undecided.


class Finding(NamedTuple):
    claim: Claim
    ours: str
    basis: str
    test: str
    verdict: str


def findings(evidence: Evidence) -> dict[str, list[Finding]]:
    topics = {"The ceiling": _ceiling, "Random play and gin": _random_and_gin, "What helps": _factors, "Other": _other}
    return {topic: [_judged(claim) for claim in claims(evidence)] for topic, claims in topics.items()}


def _judged(claim: Claim) -> Finding:
    try:
        score = claim.find()
    except Missing as gap:
        return Finding(claim, str(gap), "", "", UNDECIDED)
    note = "; the test was fixed before these runs" * claim.confirmatory
    if claim.again and claim.test.judge(score) == UNDECIDED:
        with suppress(Missing):  # The paper lists the runs that are not in.
            score, note = claim.again(), f"; a second plan, made after the first left it undecided at {score}"
    verdict = at_budget(claim.test.judge(score), score, claim.their_steps)
    return Finding(claim, str(score), score.basis + note, claim.test.describe(score), verdict)


def _span(ends: list[float]) -> str:
    return f"{ends[0]:.1%} to {ends[1]:.1%}"


def _against_their_agent(e: Evidence, first: str, second: str, metric: str = "win_rate") -> Score:
    """A duel with one run of their TRPO recipe, which has that run's budget."""
    return e.duel("search/full-budget", first, second, metric)._replace(steps=e.runs("reproduction/trpo")[0].steps)


def _ceiling(e: Evidence) -> Iterator[Claim]:
    gold, search = PUBLISHED["against_gold"], PUBLISHED["search"]
    ceiling, best = gold["best"] + gold["best_margin"], f"{gold['best']:.1%} ± {100 * gold['best_margin']:.1f}"
    yield Claim(
        "Hidden information sets a ceiling on trained agents",
        best,
        "ace against gold",
        lambda: e.card("ace"),
        below(ceiling),
    )
    yield Claim(
        "The network hardly matters",
        _span(gold["networks"]),
        "the window network less the MLP, on their planes and recipe",
        lambda: e.gain("path/shared-weights"),
        below(gold["networks"][1] - gold["networks"][0]),
    )
    for algo in ("PPO", "TRPO"):  # Their best agent had more than this recipe, and their champion came before it.
        yield Claim(
            f"Their recipe ends near a third of hands, under {algo}",
            f"about {gold['champion']:.1%} for their champion, to {gold['best']:.1%} for their best",
            "the plain recipe against gold",
            lambda algo=algo: e.score(f"reproduction/{algo.lower()}"),
            near(gold["champion"], gold["best"]),
            _FULL,
        )
    yield Claim(
        "Their stacked recipe does best",
        best,
        "a warm start, keep-best and dense deadwood, against gold",
        lambda: e.score("confirmatory_full/stacked"),
        above(gold["best"] - TOLERANCE),
        _FULL,
        confirmatory=True,
    )
    rollouts, rate = search["rollouts"][-1], search["win_rates"][-1]
    yield Claim(
        "Flat search with random rollouts is weak",
        f"{rate:.1%} at {rollouts} rollouts",
        "the same search against gold",
        lambda: e.duel("search/flat", f"flat:rollouts={rollouts}"),
        below(0.5),
    )
    yield Claim(
        "So fair search is weak",
        f"{rate:.1%} against gold",
        "tree search with greedy rollouts against ace, a harder opponent",
        lambda: e.duel("search/trained", f"ismcts:rollouts={rollouts}", "ace"),
        below(rate + TOLERANCE),
    )
    yield Claim(
        "Their agents beat that search",
        _span(search["beaten_by_agents"]),
        "one run of their stacked recipe against flat search",
        lambda: e.duel("search/confirmatory", STACKED_AGENT, "flat:rollouts=60"),
        better(0.5),
        confirmatory=True,
    )
    yield Claim(
        "Search that sees the cards wins most hands",
        f"about {gold['oracle']:.0%}; we test the claim, and not this figure",
        f"their flat search with the cards seen, at {rollouts} rollouts, against gold",
        lambda: e.duel("search/oracle", f"oracle:kind=flat,rollouts={rollouts}"),
        above(0.5),
    )


def _random_and_gin(e: Evidence) -> Iterator[Claim]:
    rates, gin, hold = PUBLISHED["against_random"], PUBLISHED["gin"], "gold:hold_for_gin=true"
    yield Claim(
        "Plain PPO nearly always beats random play",
        f"{rates['ppo']:.1%}",
        "hands won against random",
        lambda: e.score("confirmatory_full/random-only", against="random"),
        above(rates["ppo"] - TOLERANCE),
        _FULL,
        confirmatory=True,
    )
    for text, rate, find in (
        ("PPO with the curriculum", rates["curriculum"], lambda: e.score("reproduction/ppo", against="random")),
        ("Gold", rates["gold"], lambda: e.duel("agents/round_robin", "gold", "random")),
        ("Holding for gin", rates["hold_for_gin"], lambda: e.duel("agents/round_robin", hold, "random")),
    ):
        yield Claim(
            f"{text} nearly always beats random play",
            f"{rate:.1%}",
            "hands won against random",
            find,
            above(rate - TOLERANCE),
            _FULL,
        )
    yield Claim(
        "Holding for gin loses to a trained agent",
        f"{gin['hold_against_champion']:.1%}",
        "hands that it wins against one run of their TRPO recipe",
        lambda: _against_their_agent(e, hold, REPRODUCED_AGENT),
        below(0.5),
        _FULL,
    )
    yield Claim(
        "Gold rarely gins",
        f"under {gin['gold_at_most']:.1%}",
        "its gins against one run of their TRPO recipe",
        lambda: _against_their_agent(e, "gold", REPRODUCED_AGENT, "gin_rate"),
        below(gin["gold_at_most"]),
        _FULL,
    )
    yield Claim(
        "Plain PPO leans toward gin, and the curriculum balances it",
        NO_FIGURE,
        "gins against random, without the curriculum less with it",
        lambda: e.gain("confirmatory_full/random-only", "confirmatory_full/curriculum", "gin_rate", "random"),
        better(),
        _FULL,
        confirmatory=True,
    )
    for text, measure, cell in (
        (f"Paid {gin['bribe']} times a knock, an agent still does not gin", "their recipe", "curriculum/gin-bonus"),
        ("An agent cannot be bribed into gin", "card features and the largest bribe", "bribe/cards-30"),
    ):
        yield Claim(
            text,
            f"under {gin['bribed_at_most']:.1%}",
            f"gins against gold, with {measure}",
            lambda cell=cell: e.score(cell, "gin_rate"),
            below(gin["bribed_at_most"]),
            _FULL if cell.startswith("curriculum") else 0,
        )


def _factors(e: Evidence) -> Iterator[Claim]:
    gold, gain = PUBLISHED["against_gold"], PUBLISHED["keep_best"]["gain"]
    algorithms = f"{gold['trpo']:.1%} against {gold['ppo']:.1%} at {millions(_SHORT)} steps"
    confirm = partial(e.gain, over="confirmatory/baseline")
    yield Claim(
        "TRPO beats PPO",
        algorithms,
        "TRPO less PPO",
        lambda: confirm("confirmatory/trpo"),
        better(),
        _SHORT,
        confirmatory=True,
    )
    yield Claim(
        "Keep-best recovers a few points",
        f"{100 * gain[0]:.1f} to {100 * gain[1]:.1f} points",
        "kept less last weights, on deals that picked neither",
        lambda: e.keep_best_gain("reproduction"),
        above(gain[0] / 2),
        _FULL,
    )
    yield Claim(
        "The curriculum helps",
        NO_FIGURE,
        "with it, less random play alone",
        lambda: e.gain("confirmatory/baseline", "confirmatory/no-curriculum"),
        better(),
        _SHORT,
        confirmatory=True,
        again=lambda: e.gain("confirmatory_second/baseline", "confirmatory_second/no-curriculum"),
    )
    second = {
        f"confirmatory/{cell}": partial(e.gain, f"confirmatory_second/{cell}", "confirmatory_second/baseline")
        for cell in ("knock-forward", "dense-rewards")
    }
    for text, cell, test in (
        ("A warm start helps", "confirmatory_warm/warm-start", better()),
        ("A knock-first reward helps", "confirmatory/knock-forward", better()),
        ("PFSP is no better or worse", "confirmatory/pfsp", even()),
        ("A high discount hurts a little", "confirmatory/high-discount", worse()),
        ("Dense short-term rewards fail", "confirmatory/dense-rewards", below(TOLERANCE)),
        ("Learned embeddings hurt", "confirmatory/embedding", worse()),
    ):
        measure, find = "with it, less their recipe", partial(confirm, cell)
        yield Claim(text, NO_FIGURE, measure, find, test, _SHORT, confirmatory=True, again=second.get(cell))
    yield Claim(
        "Imitation by DAgger fails",
        NO_FIGURE,
        "their MLP taught by gold, less their PPO recipe at the full budget",
        lambda: e.gain("negatives/dagger", "reproduction/ppo"),
        below(),
    )


def _other(e: Evidence) -> Iterator[Claim]:
    llm, leduc = PUBLISHED["llm"], PUBLISHED["leduc"]
    yield Claim(
        "A live language model is strong, and too slow",
        "{}: {}\N{EN DASH}{} against PPO, at {} to {} s a move".format(
            llm["model"], *llm["against_ppo"], *llm["seconds_a_move"]
        ),
        "a far smaller model against a PPO network",
        lambda: e.llm("win rate against tactician"),
        NO_TEST,  # Our model says nothing of theirs.
    )
    yield Claim(
        "The method carries over to Leduc",
        f"{leduc['tabular']:.2f} against CFR".replace("-", "\N{MINUS SIGN}"),
        "chips a hand against CFR, sampling its moves",
        lambda: e.leduc("confirmatory", "coev, sampled"),
        above(leduc["tabular"] - TOLERANCE),
        confirmatory=True,
    )
