"""Which of the offered choices a model's words mean. Words that fit several choices mean none."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

_DECORATION = r"</?\w+>|[*_`\"'\u2018\u2019\u201c\u201d()\[\]:,\ufe0e\ufe0f]|(?<=[^\W\d])-(?=[^\W\d])|[.!](?!\w)"


def fitting_choices(said: str, choices: Sequence[str], spellings: Mapping[str, str]) -> list[str]:
    """The choices that fit `said` under the strictest reading that any fits. `spellings` are other words for them."""
    forms = {other: choice for other, choice in spellings.items() if choice in choices}
    forms |= {choice: choice for choice in choices}
    if said in forms:
        return [forms[said]]
    if not (heard := _words(said.casefold())):
        return []
    for read in (lambda text: text.strip().casefold(), _words, lambda text: _words(text.casefold())):
        if fits := {choice for form, choice in forms.items() if read(form) == read(said)}:
            return sorted(fits)

    # A bare number may be a place in the list, unless a number is all that tells the choices apart.
    if all(map(str.isdigit, heard)) and len({tuple(_words(choice)[: -len(heard)]) for choice in choices}) > 1:
        return []
    longer = [(words, choice) for form, choice in forms.items() if _within(heard, words := _words(form.casefold()))]
    # A word from the middle alone, such as "with", names nothing.
    named = any(heard[0] == words[0] or heard[-1] == words[-1] for words, _ in longer)
    return sorted({choice for _, choice in longer}) if named else []


def _words(text: str) -> list[str]:
    """Without Markdown, quotes, a final stop or "the"."""
    return [word for word in re.sub(_DECORATION, " ", unicodedata.normalize("NFKC", text)).split() if word != "the"]


def _within(part: list[str], whole: list[str]) -> bool:
    rest = iter(whole)
    return all(word in rest for word in part)
