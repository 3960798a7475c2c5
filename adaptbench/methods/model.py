"""Models: how the background speakers become the model that adaptation starts from."""

from abc import abstractmethod
from typing import ClassVar

from adaptbench.methods.background import Background
from adaptbench.methods.method import Method
from adaptbench.models import AcousticModel


class Model(Method):
    kind: ClassVar[str] = "model"

    @abstractmethod
    def train(self, background: Background) -> AcousticModel: ...
