"""Chains of adaptations that would run on a speaker's own mixture, and mean nothing."""

from itertools import combinations

from adaptbench import Adaptation, Unsuitable
from adaptbench.methods import AdaptationChain

_OWN_MODEL = ("replaces", "redraws")


def refuse_meaningless_chains(adaptation: Adaptation) -> None:
    for chain in adaptation.walk():
        if isinstance(chain, AdaptationChain):
            _check(chain)


def _check(chain: AdaptationChain) -> None:
    for first, second in combinations([step for step in chain.steps if step.follows_speakers], 2):
        if second.effect in _OWN_MODEL and first.effect != "transforms":
            raise Unsuitable(
                f"{_title(second)} trains a model of the speaker's own, which would discard what "
                f"{_title(first)} has learned. Use one of the two."
            )
        if first.effect == "redraws":
            raise Unsuitable(
                f"{_title(first)} trains new Gaussians at every session, so {_title(second)} would pool "
                "the statistics of unrelated ones. Use one of the two."
            )
    tied = [each for each in chain.parts() if getattr(each, "needs_background_gaussians", False)]
    if tied and chain.effect in _OWN_MODEL:
        raise Unsuitable(
            f"{tied[0].name} is fitted on the background model's Gaussians, but this chain replaces them "
            "by the speaker's own. Chain it with a method that moves them, such as map."
        )


def _title(step: Adaptation) -> str:
    return " of ".join(each.name for each in step.parts() if not isinstance(each, AdaptationChain))
