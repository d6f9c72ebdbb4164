"""Reads a versioned JSON file as the model that describes it."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from coev.support.errors import CoevError
from coev.support.files import read_json
from coev.support.settings import explain

Model = TypeVar("Model", bound=BaseModel)


def read_stored(path: Path, model: type[Model]) -> Model:
    """The default of the model's `format` field is the format that the file must have."""
    try:
        return model.model_validate(read_json(path, model.model_fields["format"].default))
    except ValidationError as error:
        raise CoevError(f"{path}: damaged: {explain(error)}") from None
