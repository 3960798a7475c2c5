"""Chains of adaptations that would run on a pretrained network, and not mean what they say."""

from adaptbench import Adaptation, Model, Unsuitable
from adaptbench.methods import AdaptationChain
from adaptbench.toolkit.networks import GradientSteps, PretrainedNetwork
from adaptbench_plugins.adaptation.own_model import Incremental


def refuse_sharing_an_adapter(model: Model, adaptation: Adaptation) -> None:
    if PretrainedNetwork not in model.provides:
        return
    for chain in (each for each in adaptation.walk() if isinstance(each, AdaptationChain)):
        learners = [
            step for step in chain.steps if step.follows_speakers and step.overrides(Adaptation, "update")
        ]
        for step in (each for each in learners[1:] if each.effect != "redraws"):
            if own := [part for part in step.parts() if isinstance(part, GradientSteps | Incremental)]:
                raise Unsuitable(
                    f"{own[0].name} goes on from its own weights at every session, and so would discard what "
                    "the step before it has learned since the first. Use one of the two."
                )
