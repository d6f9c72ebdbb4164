"""The base of every typed table of settings, and the `name:key=value,...` syntax for naming one."""

import os
import re
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from coev.support.errors import CoevError, unknown
from coev.support.files import expand_home

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 120


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    if isinstance(value, str) and re.fullmatch(r"[\d.]+[eE]\+?\d+", value.strip()):
        return float(value)  # So that "2e6" is a count.
    return value


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(_word)
Number = Annotated[float, BeforeValidator(_number)]
Whole = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_number)]
Count = Annotated[int, Field(ge=1, lt=2**63), BeforeValidator(_number)]
Seed = Whole
Epochs = Annotated[Count, Field(le=10_000)]
Share = Annotated[Number, Field(ge=0, le=1)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
# For a field that version 1 of the formats lacked. Unset, it is not stored, so a run's folder keeps its name.
UNLESS_UNSET = Field(exclude_if=lambda value: not value)
UNLESS_NONE = Field(exclude_if=lambda value: value is None)
Device = Annotated[str, AnyCase, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")]
UserPath = Annotated[Path, AfterValidator(expand_home)]


class Settings(BaseModel):
    """Immutable. Field names may come in any letter case; an unknown one is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _read_table(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        table = lower_keys(data)
        for name in table:
            if name not in cls.model_fields and cls.model_config["extra"] == "forbid":
                raise unknown("field", name, cls.model_fields)
        return cls._with_defaults(table)

    @classmethod
    def _with_defaults(cls, table: dict[str, Any]) -> dict[str, Any]:
        """A hook for defaults that depend on other fields."""
        return table

    @classmethod
    def parse(cls, data: Mapping[str, Any], source: object = None) -> Self:
        """Validate `data`. The first fault becomes a one-line error that starts with `source`."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise CoevError(f"{source}: {explain(error)}" if source else explain(error)) from None


def explain(error: ValidationError) -> str:
    fault = error.errors()[0]
    field = ".".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
    if fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        cause = "this field is required"
    else:
        cause = f"{fault['msg'][0].lower()}{fault['msg'][1:]}, not {_shown(fault['input'])}"
    return f"{field}: {cause}" if field else cause


def _shown(value: Any) -> str:
    return "a number that long" if isinstance(value, int) and abs(value) > 1e100 else _BRIEF.repr(value)


def lower_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    lowered: dict[str, Any] = {}
    for key, value in table.items():
        name = _word(key)
        if name in lowered:
            raise CoevError(f'"{name}" is given twice')
        lowered[name] = value
    return lowered


def holds_arguments(field: str) -> bool:
    """Whether that table's keys are arguments for a user's class, whose letter case matters."""
    return field in ("options", "algo_options")


def overlay(base: Mapping[str, Any], changes: Mapping[str, Any], keep_case: bool = False) -> dict[str, Any]:
    """`base` with `changes` laid over it. Tables merge field by field; anything else is replaced."""
    merged = dict(base) if keep_case else lower_keys(base)
    for name, value in (changes if keep_case else lower_keys(changes)).items():
        both_tables = isinstance(value, Mapping) and isinstance(merged.get(name), Mapping)
        merged[name] = overlay(merged[name], value, keep_case or holds_arguments(name)) if both_tables else value
    return merged


def split_spec(spec: str) -> tuple[str, dict[str, str]]:
    """`"gold:knock_threshold=5"` gives `("gold", {"knock_threshold": "5"})`."""
    match = re.fullmatch(r"(.*?):(\s*\w+\s*=.*)", spec.strip())
    if not match:
        return spec.strip(), {}
    options: dict[str, str] = {}
    for option in match[2].split(","):
        key, equals, value = (part.strip() for part in option.partition("="))
        if not equals or key in options:
            raise CoevError(f'{spec}: write each option once, as key=value; found "{option}"')
        options[key] = value
    return match[1], options


def split_unless_path(spec: str) -> tuple[str, dict[str, str]]:
    """As `split_spec`, but a path that exists stays whole: folders that sweeps make can have "=" and ":" in them."""
    return (spec, {}) if os.path.exists(spec) else split_spec(spec)  # noqa: PTH110 (Path's can raise)
