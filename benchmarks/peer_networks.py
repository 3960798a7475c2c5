"""Fine-tuning wav2vec2's layer norms for each speaker, as a careful user of transformers would.

It runs in float32, keeps the convolutions' output, differentiates only what it moves, never pads, and gives
each process its own speakers. It takes the same steps as `fine-tune`, so the word errors should agree.

    python benchmarks/peer_networks.py LIST.csv PROCESSES
"""

import csv
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from adaptbench.base.seeds import seeded

SOURCE, RATE, PASSES, TEMPERATURE, LAYERS = "facebook/wav2vec2-base-960h", 2e-3, 3, 3.0, 4


def transcripts(rows: list[dict[str, str]]) -> list[tuple[str, str, str]]:
    """For each test utterance: what was said, and what is recognised before and after adapting."""
    import soundfile
    import torch
    from transformers import AutoModelForCTC, AutoProcessor

    torch.set_num_threads(1)
    processor = AutoProcessor.from_pretrained(SOURCE)
    model = AutoModelForCTC.from_pretrained(SOURCE).eval().requires_grad_(False)
    body = model.wav2vec2
    moved = [each for name, each in body.encoder.layers[:LAYERS].named_parameters() if "layer_norm" in name]
    pretrained = torch.nn.utils.parameters_to_vector(moved)

    def convolved(row):
        samples, rate = soundfile.read(row["path"], dtype="float32")
        values = processor(samples, sampling_rate=rate, return_tensors="pt").input_values
        return body.feature_projection(body.feature_extractor(values).transpose(1, 2))[0]

    def logits(frames):
        return model.lm_head(body.encoder(frames).last_hidden_state)[0]

    @torch.no_grad()
    def recognised(utterances):
        return [processor.decode(logits(each).argmax(-1)) for each in utterances]

    found = []
    for speaker in dict.fromkeys(row["speaker"] for row in rows):
        train, test = (
            [row for row in rows if (row["speaker"], row["session"]) == (speaker, n)] for n in "12"
        )
        train_frames, test_frames = list(map(convolved, train)), list(map(convolved, test))
        torch.nn.utils.vector_to_parameters(pretrained.clone(), moved)
        before = recognised(test_frames)
        optimiser, rng = (
            torch.optim.Adam([each.requires_grad_() for each in moved], RATE),
            seeded(1, speaker, 1),
        )
        for _ in range(PASSES):
            steps = []
            for number in rng.permutation(len(train)):
                logs = (logits(train_frames[number]) / TEMPERATURE).log_softmax(-1)
                tokens = torch.tensor(processor.tokenizer(train[number]["text"]).input_ids)
                optimiser.zero_grad()
                torch.nn.functional.ctc_loss(
                    logs, tokens, (len(logs),), (len(tokens),), reduction="sum"
                ).backward()
                optimiser.step()
                steps.append(torch.nn.utils.parameters_to_vector(moved).detach())
        torch.nn.utils.vector_to_parameters(torch.stack(steps).mean(0), moved)
        found += zip((row["text"] for row in test), before, recognised(test_frames), strict=True)
    return found


if __name__ == "__main__":
    import jiwer

    everyone, processes = list(csv.DictReader(Path(sys.argv[1]).read_text().splitlines())), int(sys.argv[2])
    speakers = sorted({row["speaker"] for row in everyone})
    shares = [[row for row in everyone if row["speaker"] in speakers[n::processes]] for n in range(processes)]
    with ProcessPoolExecutor(processes) as pool:
        said, *steps = zip(*(each for share in pool.map(transcripts, shares) for each in share), strict=True)
    print(json.dumps([jiwer.wer(list(said), list(step)) for step in steps]))
