"""Models that train another model in a different way."""

from abc import ABC

from pydantic import Field

from adaptbench import Background, Model
from adaptbench_plugins.models.hmm import Hmm


class Around(Model, ABC):
    model: Model = Field(
        default_factory=Hmm, description="The model to train: `hmm`, or for verification `gmm`."
    )

    def training_data(self, background: Background) -> Background:
        return self.model.training_data(background)
