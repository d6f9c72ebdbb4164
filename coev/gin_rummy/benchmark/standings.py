"""Cards and benchmark results as text."""

from textwrap import fill

from coev.arena.evaluation import Evaluation
from coev.gin_rummy.benchmark.cards import Card, Cards
from coev.gin_rummy.benchmark.protocol import Event


def _rate(grade: Evaluation) -> str:
    low, high = grade.ci95
    return f"{grade.win_rate:6.1%} ({low:.1%} to {high:.1%}) of {grade.games:,}"


def standings(cards: Cards, event: Event, entrant: Evaluation) -> str:
    """The table of one event, with `entrant` in its place. An equal rate stands below ours."""
    ours = [card.grades[event.title] for card in cards.games[event.game].values()]
    table = sorted([*ours, entrant], key=lambda grade: -grade.win_rate)
    width = max(len(grade.agent) for grade in table)
    lines = [f"{event.title}. Won, with its 95% interval:"]
    for place, grade in enumerate(table, start=1):
        lines.append(f"{'>' if grade is entrant else ' '}{place:>3}  {grade.agent:<{width}}  {_rate(grade)}")
    place = next(place for place, grade in enumerate(table, start=1) if grade is entrant)
    others = [grade for grade in ours if grade.agent != entrant.agent]
    level = [grade.agent for grade in others if grade.ci95[0] <= entrant.ci95[1] and entrant.ci95[0] <= grade.ci95[1]]
    overlap = f" Its interval overlaps that of {', '.join(level)}." if level else ""
    return "\n".join([*lines, f"Place {place} of {len(table)}.{overlap}"])


def describe_card(card: Card) -> str:
    facts = {}
    if made := card.training:
        total = sum(made.opponents.values())
        start = f", on from {made.starts_from}" if made.starts_from else ""
        facts["Recipe"] = made.recipe
        facts["Training"] = f"{made.steps / 1e6:.1f}M steps in {made.core_minutes:.1f} core-minutes{start}"
        facts["Trained against"] = ", ".join(f"{name} {games / total:.0%}" for name, games in made.opponents.items())
        facts["Size"] = f"{made.kilobytes:,} kB"
    facts["A move takes"] = f"{card.move_ms:.2f} ms"
    facts |= {title.partition(": ")[2].capitalize(): _rate(grade).strip() for title, grade in card.grades.items()}
    heading = fill(f"{card.name}: {card.about}", 100, subsequent_indent="  ")
    return "\n".join([heading, *(f"    {name:<31}{value}" for name, value in facts.items())])
