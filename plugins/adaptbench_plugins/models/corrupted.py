"""Retraining on corrupted speech."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from pydantic import Field

from adaptbench import (
    AcousticModel,
    Background,
    Condition,
    Extractor,
    Setting,
    Speech,
    TrainedModel,
    Unsuitable,
)
from adaptbench.methods import EvaluationCondition, Mark
from adaptbench.toolkit.gmm import TrainedByEm, last_iterations
from adaptbench_plugins.conditions.noise import Noise
from adaptbench_plugins.models.around import Around

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class _Pooled(Background):
    """Each speaker's sessions, once in every style."""

    styles: tuple[Background, ...]
    seed: int

    def speakers(self) -> Sequence[Sequence[Speech]]:
        everyone = zip(*(style.speakers() for style in self.styles), strict=True)
        return [[session for sessions in own for session in sessions] for own in everyone]

    def under(self, condition: Condition) -> Background:
        return _Pooled(tuple(style.under(condition) for style in self.styles), self.seed)

    def supplied(self, kind: type[T]) -> T | None:
        return self.styles[0].supplied(kind)


def check_applicable(condition: Condition, setting: Setting) -> None:
    """Refuse a condition that the background speech cannot be put `under`."""
    if condition.alters_audio and not any(isinstance(step, Extractor) for step in setting.frontend.walk()):
        raise Unsuitable("The training audio is to be corrupted, but the corpus holds ready-made features.")


def _usual_styles() -> tuple[Condition, ...]:
    noises = (
        Noise(source="white", snr_db=15),
        Noise(source="pink", snr_db=10),
        Noise(source="babble", snr_db=10),
    )
    return Condition.chain([]), *noises


class _Retrained(Around):
    @abstractmethod
    def _conditions(self, background: Background) -> tuple[Condition, ...]: ...

    def training_data(self, background: Background) -> Background:
        return super().training_data(self._corrupted(background))

    def train(self, background: Background) -> TrainedModel:
        trained: TrainedModel = self._corrupted(background).trained(self.model)
        return trained

    @property
    def last_iterations(self) -> int:
        return last_iterations(self.model)

    def stopped_early(self, background: Background, iterations: int) -> AcousticModel:
        return cast(TrainedByEm, self.model).stopped_early(self._corrupted(background), iterations)

    def _corrupted(self, background: Background) -> Background:
        styles = tuple(background.under(condition) for condition in self._conditions(background))
        return styles[0] if len(styles) == 1 else _Pooled(styles, background.seed)


class MultiStyle(_Retrained):
    """Train on the background speech several times over, once under each of some conditions.

    Source: Lippmann, Martin and Paul (1987). Methods that learn from the background speakers get the same
    speech. For a fair figure, leave the test's own noise out of the list. To train at the cost of a single
    copy, give one `one-of` condition.

    Each state must now cover every style, so it needs several Gaussians. Simulated noise does not change
    the way people speak, as real noise does.
    """

    conditions: tuple[Condition, ...] = Field(
        default_factory=_usual_styles,
        min_length=1,
        description="Each may be a chain; `[]` is clean. Default: clean, white, pink and babble.",
    )

    def check(self, setting: Setting) -> None:
        for condition in self.conditions:
            check_applicable(condition, setting)

    def _conditions(self, background: Background) -> tuple[Condition, ...]:
        return self.conditions


class Matched(_Retrained):
    """Train on the background speech under the very condition that the system is tested in.

    It is `multi-style` with one style, which the suite supplies: a model for each test condition. That takes
    knowledge that a deployed system seldom has, down to the noise recording and the SNR, so read it as a
    mark for compensation to aim at, and not as a rival.
    """

    requires = (EvaluationCondition,)

    def marks(self, cell: Mapping[str, Any]) -> Iterator[Mark]:
        yield Mark("bound", "it is trained under the very condition that it is tested in")

    def _conditions(self, background: Background) -> tuple[Condition, ...]:
        if (told := background.supplied(EvaluationCondition)) is None:
            raise Unsuitable(
                "matched is told the test condition by a run. Elsewhere, name it in multi-style."
            )
        return (told.condition,)
