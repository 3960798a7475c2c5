"""Kaldi's fMLLR as an oracle. Its programs must be on the PATH."""

import shutil
import subprocess

import numpy as np

INSTALLED = shutil.which("gmm-est-fmllr") is not None


def kaldi_fmllr(model, frames, posteriors, folder, iterations=40):
    """Kaldi's [A b] for these (frames, states) posteriors. Each of our states is a phone of one state."""
    gaussians, count = model.gaussians, len(model.stay)
    (folder / "topo").write_text(
        f"<Topology> <TopologyEntry> <ForPhones> {_numbers(range(1, count + 1))} </ForPhones> "
        "<State> 0 <PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State> "
        "</TopologyEntry> </Topology>"
    )
    _run(folder, "gmm-init-mono", "--binary=false", "topo", str(gaussians.dimension), "flat", "tree")
    mixtures = [
        f"<DiagGMM> <WEIGHTS> [ {_numbers(gaussians.weights[own])} ] "
        f"<MEANS_INVVARS> {_matrix((gaussians.means / gaussians.variances)[own])} "
        f"<INV_VARS> {_matrix(1 / gaussians.variances[own])} </DiagGMM>\n"
        for own in np.arange(count)[:, None] == gaussians.mixtures
    ]
    transitions = (folder / "flat").read_text().partition("<DiagGMM>")[0]
    (folder / "model").write_text(transitions + "".join(mixtures))
    (folder / "features").write_text(f"all {_matrix(frames)}\n")
    by_frame = (" ".join(f"{2 * s + 1} {row[s]}" for s in np.flatnonzero(row)) for row in posteriors)
    (folder / "posteriors").write_text("all " + " ".join(f"[ {each} ]" for each in by_frame) + "\n")
    options = ("--fmllr-min-count=0", f"--fmllr-num-iters={iterations}")
    found = _run(folder, "gmm-est-fmllr", *options, "model", "ark:features", "ark:posteriors", "ark,t:-")
    return np.array(found.partition("[")[2].partition("]")[0].split(), float).reshape(gaussians.dimension, -1)


def _run(folder, *command):
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def _numbers(values):
    return " ".join(map(str, values))


def _matrix(rows):
    return "[\n" + "\n".join(map(_numbers, rows)) + " ]"
