"""What each condition and front-end costs, at two sample rates, on short and on long clips."""

from collections.abc import Callable, Iterator
from functools import partial

from adaptbench import Audio, Draws, Speech
from adaptbench.methods import BackgroundInMemory
from adaptbench_plugins.conditions import array, bursts, channel, distortion, echo, lombard, noise, reverb
from adaptbench_plugins.corpora.synthetic import Synthetic
from adaptbench_plugins.frontends import (
    arrays,
    cmn,
    deltas,
    denoise,
    lms,
    lpcc,
    mfcc,
    plp,
    rasta,
    vad,
    warping,
)
from benchmarks.timing import cpu_seconds

SECONDS = 40
SHAPES = [(rate, clip_seconds) for rate in (8000, 16000) for clip_seconds in (0.5, 10)]


def jobs(audio: Audio) -> Iterator[tuple[str, Callable[[], object]]]:
    draws = Draws.numbered(len(audio), background=BackgroundInMemory([], audio))
    room, loudspeaker = array.Array(placements=1), echo.Echo(lead_seconds=0)
    for source in ("white", "pink", "babble"):
        yield f"noise, {source}", partial(noise.Noise(source=source).corrupt_audio, audio, draws)
    for codec in ("mu-law", "gsm"):
        yield f"telephone, {codec}", partial(distortion.Telephone(codec=codec).corrupt_audio, audio, draws)
    others = (bursts.Bursts, channel.Channel, reverb.Reverb, reverb.Microphone, lombard.Lombard)
    for condition in (*(kind() for kind in others), loudspeaker, room):
        yield condition.name, partial(condition.corrupt_audio, audio, draws)

    yield "lms", partial(lms.Lms(), loudspeaker.corrupt_audio(audio, draws))
    for combiner in (arrays.Beamform(), arrays.SourceSeparation()):
        yield combiner.name, partial(combiner, room.corrupt_audio(audio, draws))
    for on_audio in (denoise.SpectralSubtraction(), denoise.Wiener(), mfcc.Mfcc(), lpcc.Lpcc(), plp.Plp()):
        yield on_audio.name, partial(on_audio, audio)

    features = mfcc.Mfcc()(audio)
    normalisers = (cmn.Cmn(), cmn.Cmvn(), cmn.RealtimeCmn(), rasta.Rasta(), warping.FeatureWarping())
    for step in (*normalisers, deltas.Deltas(), vad.Vad()):
        yield step.name, partial(step, features, step.fit(BackgroundInMemory([[Speech(features)]])))


def speech(rate: int, clip_seconds: float) -> Audio:
    corpus = Synthetic(speakers=1, sessions=1, takes=1, words=100, rate=rate)
    samples = corpus.read(corpus.utterances(print)[0]).data[: SECONDS * rate]
    return Audio.of(list(samples.reshape(-1, round(clip_seconds * rate))), rate)


def main() -> None:
    print("CPU milliseconds a minute of audio")
    print(f"{'':22}", *(f"{f'{rate // 1000} kHz, {seconds:g} s':>14}" for rate, seconds in SHAPES))
    for row in zip(*(jobs(speech(*shape)) for shape in SHAPES), strict=True):
        costs = [cpu_seconds(work)[0] * 60_000 / SECONDS for _, work in row]
        print(f"{row[0][0]:22}", *(f"{cost:14.1f}" for cost in costs))


if __name__ == "__main__":
    main()
