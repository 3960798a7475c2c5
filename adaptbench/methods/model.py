"""Models: how the background speakers become the model that adaptation starts from."""

from abc import abstractmethod
from typing import ClassVar

from adaptbench.methods.background import Background
from adaptbench.methods.condition import Condition
from adaptbench.methods.method import Method
from adaptbench.models import AcousticModel, GrammarKind


class Model(Method):
    kind: ClassVar[str] = "model"

    @abstractmethod
    def train(self, background: Background) -> AcousticModel: ...

    @property
    def last_iterations(self) -> int:
        """How many plain EM iterations on the `heard` speech end the training. `stopped_early` needs some."""
        return 0

    def stopped_early(self, background: Background, iterations: int) -> AcousticModel:
        """`train` without so many of its `last_iterations`, for a method that puts its own in their place."""
        raise NotImplementedError(f"{self.name} has `last_iterations`, so it must define `stopped_early`.")

    @property
    def grammar_kind(self) -> GrammarKind:
        """The kind of grammar that the trained model will have, if it has one."""
        return "auto"

    def tested_under(self, condition: Condition) -> "Model":
        """The model to train when `condition` will reach the test speech only. Matched training asks."""
        return self

    def heard(self, background: Background) -> Background:
        """The speech that `train` makes of `background`. Adaptations and scorers are fitted on it too."""
        return background
