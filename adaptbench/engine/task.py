"""Tasks own time and labels: who enrols, who is tested when, and what a method may see."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, TypeAlias

from pydantic import ConfigDict, Field

from adaptbench.base import Table
from adaptbench.methods import Enrolment, Method

if TYPE_CHECKING:
    from adaptbench.engine.deployment.system import System, TrainedSystem
    from adaptbench.engine.experiment import Corpora, Experiment
    from adaptbench.report import Section
    from adaptbench.results import Standings

Speakers: TypeAlias = Annotated[int, Field(ge=0, strict=True)] | tuple[str, ...]
"""A count, or names."""


class Task(Method):
    """A question that systems are asked. Its fields are the keys of a suite's `[protocol]`.

    Most tasks derive from `UtteranceTask`. One whose trials pair speakers with others' speech derives from
    this class, and plans them in an `Experiment` of its own. `requires` names the output that it evaluates.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True)

    kind: ClassVar[str] = "task"
    defaults: ClassVar[Mapping[str, Any]] = {}
    """What a suite may leave out, as a suite would give it: `metrics`, `models`, `scorings`."""
    examples: ClassVar[Sequence[Mapping[str, Any]]] = ()
    """Small suites, in which `plugins check` tries this task and the methods that suit it."""
    background_share: ClassVar[float] = 2 / 3
    """Of the speakers, when the protocol does not say."""
    fewest_targets: ClassVar[int] = 1
    trial_noun: ClassVar[str] = "utterances"
    """What reports call its trials."""
    trial_weight: ClassVar[str | None] = None
    """The column of its trials that says how much each counts in a figure, if they do not count alike."""
    trial_kinds: ClassVar[Mapping[str, str]] = {}
    """True-or-false columns of its trials that reports count, each with what to call those trials."""
    answers: ClassVar[Mapping[str, type]] = {}
    """The columns, each `float` or `str`, that an outside system or a fusion gives for each trial."""
    answer_details: ClassVar[tuple[str, ...]] = ()
    """Further outputs that a fusion may read and give. They must not depend on the references."""

    sessions: int | None = Field(None, ge=1, description="Each speaker's first so many. Default: the median.")
    test: Annotated[int, Field(ge=1)] | Literal["next", "remaining", "all"] | None = Field(
        None, description="The last so many sessions are tested. Default: a third, at most 3."
    )
    background: Speakers | None = Field(None, description="Who trains the model: a count, or names.")
    dev: Speakers = Field(0, description="On whom sweeps are decided and thresholds fitted.")
    folds: int = Field(1, ge=1, le=100, description="Repeat with the roles rotated.")
    pseudo_sessions: int | None = Field(
        None, ge=2, le=1000, description="Split each speaker's recordings into so many sessions."
    )

    @property
    def enrols(self) -> bool:
        """If not, step 0 is speaker-independent."""
        return Enrolment in self.provides

    def for_deployment(self) -> Self:
        """Without the keys that only choose speakers and trials: all that testing a clip depends on."""
        return self.model_copy(update={name: field.default for name, field in Task.model_fields.items()})

    @abstractmethod
    def experiment(self, corpora: "Corpora") -> "Experiment":
        """The task laid out on this speech."""

    @abstractmethod
    def system(self, trained: "TrainedSystem") -> "System":
        """What `load_system` returns."""

    def outputs_from(self, table: Table) -> Table:
        """All the outputs that follow from one fold's trials and `answers`, such as decisions and marks."""
        return self.answers_from(table)

    def answers_from(self, table: Table) -> Table:
        """An outside system's or a fusion's answers alone, in the form that the task's own systems give."""
        return {name: table[name] for name in (*self.answers, *self.answer_details) if name in table}

    def sections(self, standings: "Standings") -> Iterable["Section"]:
        """Its own parts of the report. They are stored with the run, so reading it needs no plugin."""
        return ()
