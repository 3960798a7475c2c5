import struct

import kaldiio
import numpy as np
import pytest

from adaptbench import InputError
from corpus_files import content, open_corpus, record, write

FRAMES = np.random.default_rng(1).normal(3, 2, (50, 4)).astype(np.float32)


def saved(folder, **arrays):
    (folder / "a/1").mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / f"a/1/{name}.npy", array)
    return folder


def archived(folder, array, **options):
    kaldiio.save_ark(str(folder / "f.ark"), {"u1": -array, "u2": array}, str(folder / "feats.scp"), **options)
    return write(folder / "utt2spk", "u1 a\nu2 b\n").parent


def test_numpy_matrices_are_features_with_a_length(tmp_path):
    corpus = open_corpus(
        saved(tmp_path, x=FRAMES.astype(">f8"), y=np.asfortranarray(FRAMES[:1])), frame_rate=50
    )
    np.testing.assert_array_equal(content(corpus, "a/1/x.npy"), FRAMES)
    assert [(clip.seconds, clip.rate) for clip in corpus.clips()] == [(1, None), (0.02, None)]
    assert (corpus.ready_made.embedding, corpus.ready_made.frame_rate) == (False, 50)


def test_vectors_are_embeddings_whether_alone_or_rows_of_one_matrix(tmp_path):
    saved(tmp_path, x=FRAMES[7], y=FRAMES[None, None, 8], all=FRAMES)
    corpus = open_corpus(
        write(tmp_path / "t.csv", "path,speaker\na/1/x.npy,a\na/1/y.npy,a\na/1/all.npy:9,b\n")
    )
    assert corpus.ready_made.embedding
    np.testing.assert_array_equal(
        [content(corpus, clip.utterance.id) for clip in corpus.clips()], FRAMES[7:10, None]
    )


@pytest.mark.parametrize("array", [FRAMES, FRAMES.astype(float), FRAMES[0], FRAMES[0].astype(float)])
@pytest.mark.parametrize("text", [False, True])
def test_kaldi_archives_read_back(tmp_path, array, text):
    corpus = open_corpus(archived(tmp_path, array, text=text))
    np.testing.assert_allclose(content(corpus, "u2"), np.atleast_2d(array), rtol=1e-6)
    assert corpus.ready_made.embedding == (array.ndim == 1)


@pytest.mark.parametrize("method", [2, 3, 5])
def test_compressed_kaldi_archives_agree_with_kaldiio(tmp_path, method):
    corpus = open_corpus(archived(tmp_path, FRAMES, compression_method=method) / "feats.scp")
    expected = kaldiio.load_scp(str(tmp_path / "feats.scp"))["u2"]
    np.testing.assert_allclose(content(corpus, "u2"), expected, atol=1e-5)


def test_htk_files_plain_and_compressed(tmp_path):
    folder = saved(tmp_path) / "a/1"
    (folder / "plain.htk").write_bytes(
        struct.pack(">iihh", 50, 100_000, 16, 6) + FRAMES.astype(">f4").tobytes()
    )
    high, low = FRAMES.max(0), FRAMES.min(0)
    scale, bias = 2 * 32767 / (high - low), (high + low) * 32767 / (high - low)
    body = (
        np.r_[scale, bias].astype(">f4").tobytes() + np.round(scale * FRAMES - bias).astype(">i2").tobytes()
    )
    (folder / "packed.mfc").write_bytes(struct.pack(">iihh", 54, 100_000, 8, 0o12006) + body + b"\0\0")
    corpus = open_corpus(tmp_path)
    np.testing.assert_array_equal(content(corpus, "a/1/plain.htk"), FRAMES)
    np.testing.assert_allclose(content(corpus, "a/1/packed.mfc"), FRAMES, atol=1e-3)


def test_pickles_are_never_loaded(tmp_path):
    with pytest.raises(InputError, match="never loaded"):
        open_corpus(saved(tmp_path, x=np.array([{"a": 1}], object)))
    with pytest.raises(InputError, match="not a Kaldi matrix"):
        open_corpus(archived(tmp_path, FRAMES, write_function="pickle"))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (FRAMES.T, r"(?s)Most features have 4 dimensions.*a/1/z.npy"),
        (FRAMES * np.nan, "NaN"),
        (np.ones((2, 3, 4)), "a vector, or a matrix"),
        (np.array(["a"]), "real numbers"),
    ],
)
def test_odd_arrays_are_refused(tmp_path, array, message):
    with pytest.raises(InputError, match=message):
        open_corpus(saved(tmp_path, x=FRAMES, y=FRAMES + 1, z=array))


@pytest.mark.parametrize("kept", [0, 9, 200])
@pytest.mark.parametrize("name", ["x.npy", "x.htk", "f.ark"])
def test_a_file_cut_short_is_refused(tmp_path, name, kept):
    np.save(tmp_path / "x.npy", FRAMES)
    (tmp_path / "x.htk").write_bytes(struct.pack(">iihh", 50, 100_000, 16, 6) + FRAMES.tobytes())
    archived(tmp_path, FRAMES)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:kept])
    with pytest.raises(InputError, match="Cut short"):
        open_corpus(write(tmp_path / "t.csv", f"path,speaker\n{name.replace('ark', 'ark:3')},a\n"))


def test_audio_and_features_are_not_mixed(tmp_path):
    record(saved(tmp_path, x=FRAMES), "a/1/x.wav")
    with pytest.raises(InputError, match="mixed"):
        open_corpus(tmp_path)
    assert open_corpus(tmp_path, pattern="{speaker}/{session}/*.wav").ready_made is None
