"""A report's rankings as LaTeX tables. Every name is escaped, so it stays text."""

import re
import unicodedata
from collections.abc import Callable
from functools import partial

from coev.sweep.report.formats import MINUS, show_difference, show_score
from coev.sweep.report.ranking import NO_DIFFERENCE, Board, Row
from coev.sweep.report.statistics import Estimate
from coev.sweep.results import is_rate

_ROWS_ON_A_PAGE = 30
_LETTERS_ON_A_LINE = 16
_SYMBOLS = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    MINUS: "$-$",
}
_ACCENTS = {
    "\u0300": "`",
    "\u0301": "'",
    "\u0302": "^",
    "\u0303": "~",
    "\u0308": '"',
    "\u030a": "r",
    "\u030c": "v",
    "\u0327": "c",
}
_GREEK = re.compile(r"GREEK SMALL LETTER (?!OMICRON)(\w+)")


def render_tables(boards: list[Board], baseline: str | None, missing: int) -> str:
    """For `\\input`. `missing` counts the runs that have no result here."""
    packages = "booktabs,longtable" if any(len(board.rows) > _ROWS_ON_A_PAGE for board in boards) else "booktabs"
    preface = f"% Written by `coev report`. Its tables need \\usepackage{{{packages}}}.\n"
    return "\n".join([preface, *(_table(board, baseline, missing) for board in boards)])


def escape(text: str) -> str:
    """Plain ASCII that any engine sets. A letter that pdfLaTeX's usual fonts lack is written as its code point."""
    escaped = "".join(map(_letter, unicodedata.normalize("NFC", text)))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # Two in a row would be set as one sign.


def _letter(letter: str) -> str:
    if letter in _SYMBOLS or " " <= letter <= "~":
        return _SYMBOLS.get(letter, letter)
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    if "\N{GREEK SMALL LETTER ALPHA}" <= letter <= "ω" and (greek := _GREEK.fullmatch(unicodedata.name(letter))):
        return f"$\\{greek[1].lower().replace('lamda', 'lambda')}$"
    return " " if letter.isspace() else f"(U+{ord(letter):04X})"


def _table(board: Board, baseline: str | None, missing: int) -> str:
    wraps = any(len(row.cell) > _LETTERS_ON_A_LINE for row in board.rows)
    columns = r"@{}rp{0.22\linewidth}rrrrl@{}" if wraps else "@{}rlrrrrl@{}"
    caption = f"\\caption{{{_caption(board, baseline, missing)}}}"
    head = [r"\toprule", r"\# & Cell & Seeds & Mean & IQM & Difference & Verdict \\", r"\midrule"]
    body = [*(_row(row, board.metric, wraps) for row in board.rows), r"\bottomrule"]
    size = r"\footnotesize\setlength{\tabcolsep}{3pt}"
    if len(board.rows) > _ROWS_ON_A_PAGE:
        opening = [f"{{{size}", f"\\begin{{longtable}}{{{columns}}}", f"{caption} \\\\"]
        return "\n".join([*opening, *head, r"\endfirsthead", *head, r"\endhead", *body, "\\end{longtable}}\n"])
    opening = [r"\begin{table}[htbp]", f"\\centering{size}", caption, r"\smallskip", f"\\begin{{tabular}}{{{columns}}}"]
    return "\n".join([*opening, *head, *body, r"\end{tabular}", "\\end{table}\n"])


def _caption(board: Board, baseline: str | None, missing: int) -> str:
    sentences = [
        f"{board.label.capitalize()} against {board.terms.opponent} in {board.setting}.",
        "Brackets hold 95% intervals over seeds, and IQM is the interquartile mean.",
    ]
    if any(row.difference for row in board.rows):
        unit = ", in points," if is_rate(board.metric) else ""
        sentences.append(f"Differences{unit} are from {baseline}, paired by seed; verdicts have Holm's correction.")
        if board.looks:
            sentences.append(f"They also allow for looks at {', '.join(map(str, board.looks))} seeds.")
    if any(row.stopped_early for row in board.rows):
        sentences.append("A star marks a cell with runs that a callback ended early.")
    if missing:
        sentences.append(f"Runs with no result to count: {missing:,}.")
    return escape(" ".join(filter(None, [*sentences, board.why_apart, *board.notes])))


def _row(row: Row, metric: str, wraps: bool) -> str:
    name = escape(row.cell)
    if wraps:  # A product's names have no spaces at which to break.
        parts = re.findall(rf"[^_=-]{{0,{_LETTERS_ON_A_LINE}}}[_=-]?", row.cell)
        name = r"\raggedright{}" + r"\allowbreak{}".join(escape(part) for part in parts if part)
    fields = [
        str(row.rank),
        name,
        f"{len(row.entries)}{'*' * bool(row.stopped_early)}",
        _estimate(row.mean, partial(show_score, metric)),
        escape(show_score(metric, row.iqm.value)),
        _estimate(row.difference, partial(show_difference, metric)) if row.difference else "",
        "none shown" if row.verdict == NO_DIFFERENCE else row.verdict,
    ]
    return " & ".join(fields) + r" \\"


def _estimate(estimate: Estimate, show: Callable[[float], str]) -> str:
    if estimate.low is None or estimate.high is None:
        return escape(show(estimate.value))
    bounds = f"[{show(estimate.low)}, {show(estimate.high)}]".replace("%", "")
    return f"{escape(show(estimate.value))} {{\\tiny {escape(bounds)}}}"
