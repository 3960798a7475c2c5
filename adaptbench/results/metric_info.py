"""What a report needs to know of a metric. It is kept with the run, so reading needs no plugin."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from adaptbench.stats import Span

if TYPE_CHECKING:
    from adaptbench.methods import Metric


@dataclass(frozen=True, eq=False)
class MetricInfo:
    name: str
    column: str
    title: str
    percent: bool
    span: Span
    higher_is_better: bool
    remark: str

    @classmethod
    def of(cls, metric: "Metric") -> "MetricInfo":
        facts = {field.name: getattr(metric, field.name) for field in fields(cls)}
        facts["title"] = metric.title or metric.name
        return cls(**facts)

    @classmethod
    def recorded(cls, record: dict[str, Any]) -> "MetricInfo":
        return cls(**{field.name: record[field.name] for field in fields(cls)})

    @property
    def sign(self) -> int:
        """What to multiply by to get a loss, of which lower is better."""
        return -1 if self.higher_is_better else 1
