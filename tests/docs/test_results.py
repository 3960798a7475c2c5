"""The command that makes the tables under docs/results/."""

import re

import pytest
from click.testing import CliRunner

import adaptbench
from manual import PAGES
from scripts.results.__main__ import main
from scripts.results.pages import commands, tables

PAGE = """# A page

```sh run
adaptbench run sessions --set corpus.speakers=9 --set corpus.sessions=4 --set corpus.takes=4 \\
  --set "frontends={cmn=['mfcc', 'cmn']}" --set "adaptations={none='none', map='map'}" --out runs/small
```

```sh slow
adaptbench run quick --out runs/never
```

<!-- table
run = "small"
condition = "clean"
columns.Enrolled = { step = 0 }
columns.Adapted = {}
columns.Gain = { step = -1, minus = "none" }
-->

| stale |

<!-- table run = "never" -->

| kept |

The end.
"""


def test_tables_hold_the_figures_of_the_leaderboard(tmp_path):
    (page := tmp_path / "page.md").write_text(PAGE)
    result = CliRunner().invoke(main, [str(page), "--runs", str(tmp_path / "runs"), "--jobs", "0"])
    assert result.exit_code == 0, result.output
    written = page.read_text()
    assert "stale" not in written
    assert written.endswith("| kept |\n\nThe end.\n")

    board = adaptbench.load(tmp_path / "runs/small").leaderboard(by=["condition", "step"], against="none")
    own = board.query("adaptation == 'map' and condition == 'clean'").sort_values("step")
    row = next(line for line in written.splitlines() if line.startswith("| `map`"))
    enrolled, adapted, gain = (
        [float(x) / 100 for x in re.findall(r"[-+\d.]+", c)] for c in row.split("|")[2:5]
    )
    assert enrolled == pytest.approx(list(own.iloc[0][["eer", "eer_low", "eer_high"]]), abs=6e-4)
    assert adapted[0] == pytest.approx(own.eer[1:].mean(), abs=6e-4)
    assert gain == pytest.approx(list(own.filter(regex="^minus_").iloc[-1]), abs=6e-4)

    CliRunner().invoke(main, [str(page), "--runs", str(tmp_path / "runs"), "--reuse"])
    assert page.read_text() == written

    page.write_text(written.replace('"clean"', '"claen"'))
    result = CliRunner().invoke(main, [str(page), "--runs", str(tmp_path / "runs"), "--reuse"])
    assert result.exit_code == 1
    assert '"claen" is unknown' in result.output


def test_every_table_is_filled_from_a_command_that_some_page_gives():
    pages = {p.name: p.read_text("utf-8") for p in PAGES if p.parent.name == "results" and p.stem != "README"}
    made = [command.run for page in pages.values() for command in commands(page)]
    assert len(made) == len(set(made))
    for name, page in pages.items():
        for description, filled in tables(page):
            assert filled, name
            assert set(re.findall(r"'run': '(.*?)'", str(description))) <= set(made), name
