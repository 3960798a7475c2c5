"""Maximum-likelihood linear regression."""

from collections.abc import Sequence
from itertools import combinations
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from adaptbench import (
    AcousticModel,
    Context,
    Description,
    Floats,
    Ints,
    Mixture,
    Setting,
    Speaker,
    Speech,
    State,
    Unsuitable,
)
from adaptbench.toolkit.gmm import Gaussians, Statistics
from adaptbench.toolkit.hmm import HmmSet
from adaptbench_plugins.adaptation.regression import (
    FORM,
    RELEVANCE,
    Form,
    inputs_of,
    named_classes,
    regressed,
    split_tree,
    supported_form,
)
from adaptbench_plugins.adaptation.scoped import Scoped


class Mllr(Scoped):
    """Move a whole class of means by one affine transform, μ ← Aμ + b, so that unused Gaussians move too.

    A and b maximise the likelihood of all sessions so far, row by row (Leggetter and Woodland, 1995).
    With `variances`, each column's variances are then scaled by the mean of (x - μ)²/σ² (Gales and
    Woodland, 1996, with a diagonal transform). `form = "bias"` with `scope = "utterance"` estimates a
    channel from the recogniser's own first pass.

    We depart from plain maximum likelihood in two ways. A class's transform is shrunk towards that of the
    class around it, and the global one towards the identity. And a class needs more occupied Gaussians
    than a row of A has entries: otherwise it backs off from full to block, diagonal, bias, and at last to
    the broader class alone. Each such class is counted in `mllr_backoffs`.

    Of a full covariance, the estimate uses only the diagonal. A transform cannot follow what is
    particular to one sound: with more than a little speech, follow it with `map`.
    """

    form: Form = Field("full", description=FORM)
    variances: bool = Field(False, description="Scale the variances too.")
    classes: Annotated[int, Field(ge=1, le=1024)] | Literal["units"] = Field(
        1, description="Leaves of a regression tree over the means; or `units`, a class for each phone."
    )
    groups: dict[str, Annotated[tuple[str, ...], Field(min_length=1)]] = Field(
        {}, description='Named classes of phones, such as `{ nasals = ["M", "N"] }`. They may nest.'
    )
    relevance: float = Field(8, ge=0, description=RELEVANCE)
    passes: int = Field(1, ge=1, le=100, description="Above 1, a session is aligned again once adapted to.")

    @model_validator(mode="after")
    def _classes_nest(self) -> Self:
        if self.groups and self.classes not in (1, "units"):
            raise ValueError("give either a tree of `classes` or named `groups`")
        for (one, first), (other, second) in combinations(self.groups.items(), 2):
            if set(first) & set(second) and not (set(first) < set(second) or set(second) < set(first)):
                raise ValueError(f"the groups {one} and {other} overlap, but neither lies within the other")
        return self

    def check(self, setting: Setting) -> None:
        if (self.groups or self.classes == "units") and setting.provides(Mixture):
            raise Unsuitable("Only HMMs have phones: give mllr a number of `classes` instead.")

    def adapted(self, speech: Speech, state: State, context: Context) -> Speaker:
        model, classes = context.model, self._classes(context.model)
        for _ in range(self.passes):
            seen = model.statistics(speech, "diagonal" if self.variances else None) + state
            gaussians, backoffs = self._fitted(
                context.model.gaussians, seen, classes, speech.features.description
            )
            model = model.with_gaussians(gaussians)
        context.count("mllr_backoffs", backoffs)
        return Speaker(model, seen)

    def each_adapted(self, parts: Sequence[Speech], context: Context) -> list[Speaker]:
        if self.passes > 1 or any(len(part) > 1 for part in parts):
            return super().each_adapted(parts, context)
        model, classes, found = context.model, self._classes(context.model), []
        for seen in model.statistics_by_utterance(Speech.join(parts), "diagonal" if self.variances else None):
            gaussians, backoffs = self._fitted(model.gaussians, seen, classes, parts[0].features.description)
            context.count("mllr_backoffs", backoffs)
            found.append(Speaker(model.with_gaussians(gaussians)))
        return found

    def _classes(self, model: AcousticModel) -> list[Ints]:
        """The Gaussians of every class, a class before those within it."""
        gaussians = model.gaussians
        classes: list[Ints] = [np.arange(len(gaussians))]
        if isinstance(self.classes, int):
            nodes, _ = split_tree(gaussians.means / np.sqrt(gaussians.variances.mean(axis=0)), self.classes)
            classes += nodes
        if self.groups or self.classes == "units":
            if not isinstance(model, HmmSet):
                raise Unsuitable("This model has no phones: give mllr a number of `classes` instead.")
            units = model.units
            classes += named_classes(units, self.groups)
            if self.classes == "units":
                classes += named_classes(units, {unit: [unit] for unit in units})
        return classes

    def _fitted(
        self, prior: Gaussians, seen: Statistics, classes: list[Ints], description: Description
    ) -> tuple[Gaussians, int]:
        """The adapted Gaussians, and how many classes backed off."""
        means, backoffs = prior.means.copy(), 0
        for members in classes:
            form = supported_form(self.form, seen.counts[members], prior.dimension, description)
            backoffs += form != self.form
            if form:
                inputs = inputs_of(form, prior.dimension, description)
                means[members] = regressed(prior, seen, members, inputs, means[members], self.relevance)
        adapted = prior.with_means(means)
        if seen.second is not None:
            adapted = self._rescaled(adapted, seen.counts, seen.second - 2 * seen.first * means, classes)
        return adapted, backoffs

    def _rescaled(
        self, gaussians: Gaussians, counts: Floats, spread: Floats, classes: list[Ints]
    ) -> Gaussians:
        """`spread` is Σ γ(x² - 2xμ). The prior is worth as many frames as that of a full transform."""
        surprise = (spread + counts[:, None] * gaussians.means**2) / gaussians.variances
        scales, prior = np.ones_like(surprise), self.relevance * (gaussians.dimension + 1)
        for members in classes:
            if (frames := counts[members].sum()) >= 1:
                scales[members] = (surprise[members].sum(axis=0) + prior * scales[members]) / (frames + prior)
        if gaussians.covariance == "full":
            scales = np.sqrt(np.abs(scales[:, :, None] * scales[:, None, :]))
        return gaussians.with_covariances(gaussians.covariances * scales)
