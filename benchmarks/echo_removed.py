"""How much loudspeaker echo `lms` removes while the user speaks, by the length of the lead-in.

Echo left is everything that differs from the clean speech, so harm to the speech counts against it.
"""

from collections import defaultdict
from pathlib import Path

import click
import numpy as np
from scipy.stats import sem, t

from adaptbench import Audio, Draws, Floats
from adaptbench_plugins.conditions.echo import Echo
from adaptbench_plugins.corpora.folder import Folder
from adaptbench_plugins.frontends.lms import Lms

CLIPS_A_SPEAKER = 10
FOLDER = click.Path(exists=True, path_type=Path)


def removed_db(speech: Audio, echo: Echo, seed: int) -> float:
    def left_db(clean: Floats, heard: Floats) -> float:
        return float(10 * np.log10(np.sum((heard[-len(clean) :] - clean) ** 2)))

    heard = echo.corrupt_audio(speech, Draws.numbered(len(speech), seed))
    clips = zip(speech, heard, Lms()(heard), strict=True)
    return float(np.mean([left_db(clean, before) - left_db(clean, after) for clean, before, after in clips]))


@click.command(help=__doc__)
@click.argument("corpus", type=FOLDER)
@click.option("--pattern", default="{speaker}/{session}/*", help="How the corpus's paths are read.")
@click.option("--far-end", type=FOLDER, required=True, help="What the loudspeaker plays.")
def main(corpus: Path, pattern: str, far_end: Path) -> None:
    source = Folder(path=corpus, pattern=pattern)
    by_speaker = defaultdict(list)
    for utterance in source.utterances(print):
        by_speaker[utterance.speaker].append(utterance)
    speakers = []
    for own in by_speaker.values():
        recordings = [source.read(each) for each in own[:: -(-len(own) // CLIPS_A_SPEAKER)]]
        speakers.append(Audio.of([each.data for each in recordings], recordings[0].rate or 0))

    print(f"Mean over {len(speakers)} speakers, with its 95% interval")
    for seconds in (0, 1, 2, 4):
        echo = Echo(source=far_end, lead_seconds=seconds)
        gains = [removed_db(speech, echo, seed) for seed, speech in enumerate(speakers)]
        low, high = t.interval(0.95, len(gains) - 1, np.mean(gains), sem(gains))
        print(f"lead-in {seconds} s: {np.mean(gains):.1f} dB ({low:.1f}, {high:.1f})")


if __name__ == "__main__":
    main()
