"""What attacks on a panel add to the outputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from adaptbench import Floats, Mask
from adaptbench.base import Table
from adaptbench.engine import SpeakerHistory, Stage, Stream
from adaptbench_plugins.tasks.verification.panels import Layout
from adaptbench_plugins.tasks.verification.streams import absorbed


@dataclass(frozen=True, eq=False)
class Attack:
    """On one panel's speakers."""

    attackers: Stage[Mask]
    streams: Stage[list[Stream]] | None = None
    """How the attackers' speech is dealt to the updates. None if it is not."""
    swapped: Stage[list[Stream]] | None = None
    """Whose speech the updates get, if a condition has changed the sessions themselves."""


def attack_columns(
    layouts: Sequence[Layout], attacks: Sequence[Attack], history: Sequence[SpeakerHistory]
) -> Table:
    """`attacker`: the talker is this speaker's. `absorbed`: as of this step, NaN while none was offered."""
    steps = len(layouts[0].spans)
    by_step: list[list[tuple[Mask, Floats]]] = [[] for _ in range(steps)]
    for layout, attack, speakers in zip(layouts, attacks, history, strict=True):
        attacking = attack.attackers.value() @ (layout.speakers[:, None] == layout.talkers)
        shares = np.full((steps, len(layout.speakers)), np.nan, np.float32)
        if (offered := attack.streams or attack.swapped) and steps > 1:
            shares[1:] = absorbed(offered.value(), speakers)
        for step, pieces in enumerate(by_step):
            kept = layout.kept(step)
            own = attacking[:, layout.columns(step)]
            pieces.append((own[kept], np.repeat(shares[step], kept.sum(axis=1))))
    columns = zip(*(piece for pieces in by_step for piece in pieces), strict=True)
    return dict(zip(("attacker", "absorbed"), map(np.concatenate, columns), strict=True))
