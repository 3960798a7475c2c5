"""Which sessions enrol, adapt and test at each step."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from adaptbench.base import InputError

if TYPE_CHECKING:
    from adaptbench.engine.task import Task


# Every step tests them all, so a share of the sessions would make the cost grow with their square.
_MOST_DEFAULT_TESTS = 3


@dataclass(frozen=True)
class Timeline:
    """Sessions are numbered from 0. Step `s` has adapted on the `s` sessions that follow enrolment."""

    sessions: int
    enrolment: int
    """How many sessions enrol: 1, or 0 for a task whose step 0 is speaker-independent."""
    first_tests: tuple[int, ...]
    """For each step, its first test session. Every later one is tested too, unless `next_only`."""
    next_only: bool = field(default=False, kw_only=True)

    @classmethod
    def of(cls, protocol: "Task", session_counts: Sequence[int], enrolment: int) -> Self:
        sessions = protocol.sessions or _usual_count(session_counts, enrolment + 2)
        test = protocol.test or min(max(1, sessions // 3), _MOST_DEFAULT_TESTS)
        needed = enrolment + (test if isinstance(test, int) else 1)
        if sessions < needed:
            remedy = "Raise protocol.sessions or lower protocol.test."
            if sessions == 1 == statistics.median_low(session_counts):
                remedy = (
                    "Most speakers have one session: check the pattern, or set protocol.pseudo_sessions "
                    "to split each speaker's recordings."
                )
            raise InputError(f"The protocol needs {needed} sessions a speaker, but has {sessions}. {remedy}")
        if isinstance(test, int):
            return cls(sessions, enrolment, (sessions - test,) * (sessions - needed + 1))
        firsts = range(enrolment, needed if test == "all" else sessions)
        return cls(sessions, enrolment, tuple(firsts), next_only=test == "next")

    @property
    def steps(self) -> int:
        return len(self.first_tests)

    @property
    def adapted(self) -> range:
        """The session that each step from 1 on adapts on."""
        return range(self.enrolment, self.enrolment + self.steps - 1)

    @property
    def tested(self) -> range:
        """The sessions that some step tests on."""
        return range(self.first_tests[0], self.sessions)

    @property
    def tests(self) -> tuple[range, ...]:
        """The sessions that each step tests on."""
        return tuple(
            range(first, first + 1 if self.next_only else self.sessions) for first in self.first_tests
        )

    @property
    def test_set_changes(self) -> bool:
        return len(set(self.first_tests)) > 1

    def __str__(self) -> str:
        later = "the next one" if self.next_only else "all later ones"
        parts = ["enrol on session 1"] if self.enrolment else []
        parts += [f"adapt on {_span(self.adapted)}" if self.adapted else "no session left to adapt on"]
        parts += [f"test on {later if self.test_set_changes else _span(self.tested)}"]
        return ", ".join(parts)


def _usual_count(counts: Sequence[int], with_a_step: int) -> int:
    """The median; or one more, if that makes room for an adaptation step and a quarter have so many."""
    median = statistics.median_low(counts)
    enough = sum(count >= with_a_step for count in counts) >= max(5, len(counts) / 4)
    return with_a_step if median == with_a_step - 1 and enough else median


def _span(sessions: range) -> str:
    return (
        f"session {sessions.stop}" if len(sessions) == 1 else f"sessions {sessions.start + 1}-{sessions.stop}"
    )
