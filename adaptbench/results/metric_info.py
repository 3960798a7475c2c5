"""What a report needs to know of a metric. It is kept with the run, so reading needs no plugin."""

import re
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
    meaning: str = ""
    """Its title with the first sentence of its manual, which spells the name out."""

    @classmethod
    def of(cls, metric: "Metric") -> "MetricInfo":
        facts = {field.name: getattr(metric, field.name) for field in fields(cls) if field.name != "meaning"}
        facts["title"] = metric.title or metric.name
        summary = " ".join((type(metric).__doc__ or "").partition("\n\n")[0].replace("`", "").split())
        if spelt_out := re.match(r"(\w+(?:[ -]\w+){1,3}): (.*)", summary):
            facts["meaning"] = f"{facts['title']} ({spelt_out[1].lower()}): {spelt_out[2]}"
        elif summary:
            facts["meaning"] = f"{facts['title']}: {summary}"
        return cls(**facts)

    @classmethod
    def recorded(cls, record: dict[str, Any]) -> "MetricInfo":
        return cls(**{field.name: record[field.name] for field in fields(cls) if field.name in record})

    @property
    def explanation(self) -> str:
        """For a note under a table: what it is, then its `remark`."""
        return " ".join(filter(None, [self.meaning, self.remark]))

    @property
    def sign(self) -> int:
        """What to multiply by to get a loss, of which lower is better."""
        return -1 if self.higher_is_better else 1
