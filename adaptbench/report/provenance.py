"""How a run was made, and what went wrong in it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from adaptbench.base import counted, listing
from adaptbench.report import notes
from adaptbench.report.document import Block, Listing, ReportTable, labels, one_line
from adaptbench.results import Standings
from adaptbench.results.folder import AXES
from adaptbench.stats.resampling import DRAWS


def failures(standings: Standings) -> Iterator[Block]:
    alike: dict[str, list[Mapping[str, Any]]] = {}
    for cell in standings.record["cells"]:
        if cell["failure"]:
            alike.setdefault("{about}: {reason}".format(**cell["failure"]), []).append(cell)
    for cause, cells in alike.items():
        names = listing(map(_cell_name, cells), 3)
        yield f"{counted(len(cells), 'cell')} failed in {cause} ({names})."
        if traceback := cells[0]["failure"]["traceback"]:
            yield Listing("Traceback", traceback)


def _cell_name(cell: Mapping[str, Any]) -> str:
    return "/".join(cell[axis] for axis in (("scoring", "condition") if cell.get("source") else AXES))


def making(standings: Standings) -> Iterator[Block]:
    record = standings.record
    protocol = ", ".join(
        f"{key} = {_shown(value)}" for key, value in record["suite"]["protocol"].items() if value
    )
    facts = {
        "Corpus": _corpus(record["corpus"]),
        "Background": record["background"] and _corpus(record["background"]),
        "Task": f"{record['task']}: {record['timeline']['summary']}. {' '.join(record['notes'])}",
        "Protocol": protocol,
        "Audio": f"Used at {record['suite']['sample_rate']} Hz",
        "Seeds": listing(record["seeds"], 100),
        "Intervals": standings.has_intervals
        and f"From {DRAWS:,} resamples of the speakers, the same for every system. They allow for other "
        "speakers of this kind, not for another background model or seed. Those tied with the best are a "
        "model confidence set at 95%.",
        "Made": f"{record['created']}, with " + ", ".join(map(" ".join, record["versions"].items())),
    }
    known = facts if notes.from_suite(standings) else ("Intervals", "Made")
    facts = {name: fact for name, fact in facts.items() if fact and name in known}
    yield ReportTable("The run", [labels("", list(facts)), labels("", list(facts.values()))])
    if not notes.from_suite(standings):
        return

    methods = [
        f"{axis} {label}: {_shown(each['method']) or 'nothing'}"
        for axis in AXES
        for label, each in record["axes"][axis].items()
    ]
    yield Listing("Every method, with all its parameters", "\n\n".join(map(one_line, methods)))
    roles = [
        f"Fold {fold}, {role.replace('_', ' ')} ({len(names)}): {listing(names, 200)}"
        for fold, cast in enumerate(record["folds"])
        for role, names in cast.items()
        if names
    ]
    yield Listing("The speakers' roles", "\n".join(map(one_line, roles)))


def _corpus(corpus: Mapping[str, Any]) -> str:
    return (
        f"{corpus['name']}: {counted(corpus['speakers'], 'speaker')}, {counted(corpus['clips'], 'clip')}, "
        f"{corpus['seconds'] / 60:,.0f} min; digest {corpus['digest'][:16]}. {' '.join(corpus['notes'])}"
    )


def _shown(value: Any) -> str:
    """`mfcc(ceps=13), cmn` for a chain of methods."""
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    if isinstance(value, Mapping):
        inner = [
            f"{key}=[{_shown(item)}]" if isinstance(item, list) else f"{key}={_shown(item)}"
            for key, item in value.items()
            if key != "use" and item is not None
        ]
        return str(value.get("use", "")) + (f"({', '.join(inner)})" if inner else "")
    return value if isinstance(value, str) else json.dumps(value)
