"""Models: how the background speakers become the model that adaptation starts from."""

from abc import abstractmethod
from typing import ClassVar

from adaptbench.methods.background import Background
from adaptbench.methods.method import Method
from adaptbench.methods.trained_model import TrainedModel


class Model(Method):
    """Define `train`, and name the class that it returns in `provides`."""

    kind: ClassVar[str] = "model"
    seconds_at_once: ClassVar[float] = 600
    """The test speech of one stage: enough to batch, little enough to fit in memory and to share out."""

    @property
    def uses_background(self) -> bool:
        """A pretrained model says False, and can then run with `protocol.background = 0`."""
        return True

    @abstractmethod
    def train(self, background: Background) -> TrainedModel: ...

    def training_data(self, background: Background) -> Background:
        """The speech that `train` makes of `background`. Adaptations and scorings are fitted on it too."""
        return background
