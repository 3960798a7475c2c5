"""Write a table of embeddings for a folder of recordings: embed_folder.py FOLDER PATTERN OUT_FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from neural_encoder import Resemblyzer

from adaptbench import Audio, Pattern, read_folder

folder, pattern, out = Path(sys.argv[1]), Pattern(sys.argv[2]), Path(sys.argv[3])
vectors, rows = [], []
for utterance in read_folder(folder, pattern, print):
    samples, rate = soundfile.read(utterance.path, dtype="float32")
    embedding = Resemblyzer()(Audio.of([samples], rate))
    if embedding.speech.all():
        rows.append((utterance.id, f"vectors.npy:{len(vectors)}", utterance.speaker, utterance.session))
        vectors.append(embedding.frames[0])
    else:
        print(f"No speech in {utterance.id}: left out.")

out.mkdir(parents=True)
np.save(out / "vectors.npy", vectors)
pd.DataFrame(rows, columns=["id", "path", "speaker", "session"]).to_csv(out / "embeddings.csv", index=False)
