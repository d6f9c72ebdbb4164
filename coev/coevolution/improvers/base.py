"""An improver that comes with coev. Its fields are those of a recipe's `[improver]` table."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from coev.coevolution.lesson import Lesson
from coev.llm.options import LlmOptions
from coev.support.settings import Settings
from coev.training.config import CoevConfig


class BuiltInImprover(Settings):
    llm_defaults: ClassVar[Mapping[str, Any]] = {}

    @abstractmethod
    def check(self, llm: LlmOptions, config: CoevConfig) -> None:
        """Raise a `CoevError` if it cannot work with this model or network."""

    @abstractmethod
    def __call__(self, lesson: Lesson) -> dict[str, Any]: ...
