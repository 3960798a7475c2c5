"""Models that train another model in a different way."""

from abc import ABC

from pydantic import Field

from adaptbench import Background, Condition, GrammarKind, Model
from adaptbench_plugins.models.hmm import Hmm


class Around(Model, ABC):
    model: Model = Field(
        default_factory=Hmm, description="The model to train: `hmm`, or for verification `gmm`."
    )

    @property
    def grammar_kind(self) -> GrammarKind:
        return self.model.grammar_kind

    def tested_under(self, condition: Condition) -> Model:
        return self.model_copy(update={"model": self.model.tested_under(condition)})

    def heard(self, background: Background) -> Background:
        return self.model.heard(background)
