"""Models: how the background speakers become the model that adaptation starts from."""

from abc import abstractmethod
from typing import ClassVar

from adaptbench.methods.background import Background
from adaptbench.methods.condition import Condition
from adaptbench.methods.method import Method
from adaptbench.models import AcousticModel


class Model(Method):
    kind: ClassVar[str] = "model"

    @abstractmethod
    def train(self, background: Background) -> AcousticModel: ...

    def tested_under(self, condition: Condition) -> "Model":
        """The model to train when `condition` will reach the test speech only. Matched training asks."""
        return self

    def heard(self, background: Background) -> Background:
        """The speech that `train` makes of `background`. Adaptations and scorers are fitted on it too."""
        return background
