"""However the work is shared out or interrupted, the scores are the same."""

import functools
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import adaptbench
from adaptbench.engine.graph.schedule import Pace, missing
from adaptbench.engine.plan import make_plan
from adaptbench.engine.progress import time_left
from adaptbench.engine.suite import read_suite
from adaptbench.engine.workspace import Workspace
from small_runs import COMMAND, SUITE_FILE, scores_of, small_suite
from small_runs import run as run_here

posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

# Waits, while the file `hold` exists, so that a test can act at a known point of a run.
HELD = """
import os, time
from pathlib import Path
from held_helper import RELEVANCE
from adaptbench_plugins.adaptation.map import Map

class Held(Map):
    relevance: float = RELEVANCE

    def update(self, speaker, session, context):
        folder = Path(os.environ["ADAPTBENCH_CACHE"]).parent
        while (folder / "hold").exists():
            (folder / f"waiting.{os.getpid()}").touch()
            time.sleep(0.02)
        return super().update(speaker, session, context)
"""
DEADLY = """
import os, time
from adaptbench import Adaptation

class Deadly(Adaptation):
    def update(self, speaker, session, context):
        time.sleep(0.5)  # for others to queue behind it
        os._exit(1)
"""
GROWING = """
import functools, os
import numpy as np
from adaptbench import Scorer

@functools.cache
def weights():
    return np.ones(400_000_000, np.uint8)

class Growing(Scorer):
    def score(self, speakers, tests, context):
        return np.full((len(speakers), len(tests)), weights()[0] * float(os.getpid()))
"""


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "suite.toml").write_text(SUITE_FILE.replace("\n[scorings]", 'held = "held"\n\n[scorings]'))
    (folder / "held.py").write_text(HELD)
    (folder / "held_helper.py").write_text("RELEVANCE = 3\n")
    return folder


@pytest.fixture(scope="module")
def expected(inputs):
    return scores_of(run_here(inputs / "suite.toml", inputs / "run", plugins=[inputs / "held.py"]))


@pytest.fixture
def start(inputs, expected, tmp_path, cache):
    """Starts the command with an empty cache, and ends whatever is left of it."""
    with ExitStack() as stack:

        def started(*options, out="run"):
            arguments = [
                "run",
                inputs / "suite.toml",
                "--plugin",
                inputs / "held.py",
                "--out",
                tmp_path / out,
                *options,
            ]
            return stack.enter_context(process([*COMMAND, *arguments], tmp_path / f"{out}.log"))

        yield started


@contextmanager
def process(arguments, log, **options):
    with log.open("w") as file:
        child = subprocess.Popen(
            list(map(str, arguments)), stdout=file, stderr=file, start_new_session=True, **options
        )
        try:
            yield child
        finally:
            with suppress(psutil.Error):
                for each in (child, *psutil.Process(child.pid).children(recursive=True)):
                    each.kill()
            child.wait()


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def waiting_worker(folder):
    return int(eventually(lambda: list(folder.glob("waiting.*")))[0].suffix[1:])


def gone(child):
    try:
        return child.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_finishes(child, folder, expected):
    assert child.wait(200) == 0, folder.with_suffix(".log").read_text()
    np.testing.assert_array_equal(scores_of(adaptbench.load(folder)), expected)


def test_one_worker(start, tmp_path, expected):
    assert_finishes(start("--jobs", 1), tmp_path / "run", expected)


def test_a_worker_keeps_what_a_plugin_memoises_however_large(tmp_path):
    (tmp_path / "growing.py").write_text(GROWING)
    suite = small_suite(
        adaptations={"map": {"use": "map", "relevance": [1, 2, 4]}}, scorings={"it": "growing"}
    )
    assert (
        len(set(scores_of(run_here(suite, tmp_path / "run", plugins=[tmp_path / "growing.py"], jobs=1)))) == 1
    )


def test_a_notebooks_class_may_memoise(tmp_path):
    @functools.cache
    def gain():
        return 2

    @adaptbench.feature_step
    def louder(frames):
        return gain() * frames

    assert not run_here(small_suite(frontends={"it": ["mfcc", louder]}), tmp_path / "run", jobs=1).failed


@posix_only
def test_the_default_works_with_many_cores_and_few_descriptors(tmp_path, cache):
    script = (
        "import adaptbench, loky, resource, sys; loky.cpu_count = lambda: 64\n"
        "resource.setrlimit(resource.RLIMIT_NOFILE, (19, 19))\n"
        "sys.exit(adaptbench.run(eval(sys.argv[1])).failed)"
    )
    subprocess.run([sys.executable, "-c", script, repr(small_suite())], cwd=tmp_path, check=True)


def test_a_run_that_the_disk_cannot_hold_is_refused_with_its_size(tmp_path, cache, monkeypatch):
    suite = small_suite(conditions={"noisy": {"use": "noise", "snr_db": [0, 10]}})
    suite["corpus"]["takes"] = 10  # or the records of whatever this process has imported would weigh too much
    with (
        monkeypatch.context() as patch,
        pytest.raises(adaptbench.InputError, match="GB to the cache") as refusal,
    ):
        patch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=10_000))
        run_here(suite, tmp_path / "run")
    assert not list(cache.rglob("*.stage"))
    run_here(suite, tmp_path / "run")
    estimate = 1e9 * float(re.search(r"about (\S+) GB", str(refusal.value))[1])
    assert 0.7 < estimate / sum(entry.stat().st_size for entry in cache.rglob("*.stage")) < 1.5


class Blank(adaptbench.Model):
    def train(self, background):
        return adaptbench.TrainedModel()


class Zero(adaptbench.Scorer):
    def score(self, speakers, tests, context):
        return np.zeros((len(speakers), len(tests)))


@pytest.mark.parametrize(
    "frontend",
    [[{"use": "mfcc", "ceps": 8}], ["mfcc", {"use": "deltas", "order": 2}, "cmn"], ["waveform"], []],
)
def test_the_estimate_follows_the_width_and_the_rate_of_the_features(tmp_path, cache, frontend):
    suite = small_suite(frontends={"it": frontend}, models={"any": Blank}, scorings={"any": Zero})
    suite["corpus"]["takes"] = 10  # every word, so that the clips are as long as promised
    if not frontend:
        for speaker, session in np.ndindex(8, 3):
            (folder := tmp_path / f"corpus/p{speaker}/{session}").mkdir(parents=True)
            np.save(folder / "1.npy", adaptbench.seeded(speaker, session).normal(size=(50, 80)))
        suite["corpus"] = {"path": str(tmp_path / "corpus")}
    with Workspace(jobs=0, quiet=True) as workspace:
        plan = make_plan(read_suite({**suite, "adaptations": {"none": "none"}}), workspace)
        stages = [stage for stage in missing(plan.targets()) if stage.size]
        assert not workspace.compute(stages, "")
    written = sum(stage.cache.path(stage.key).stat().st_size for stage in stages)
    assert sum(stage.size for stage in stages) == pytest.approx(written, rel=0.1)


def test_the_time_left_follows_the_cost_of_each_kind_of_stage(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    stages = [SimpleNamespace(key=n, about="network" if n % 10 == 0 else "instant") for n in range(100)]
    pace = Pace(stages)
    for stage in stages[:11]:
        pace.start(stage)
        clock[0] += 60 if stage.about == "network" else 0
        pace.end(stage)
    assert time_left(pace) == "about 8 min left"


def test_two_runs_of_two_workers_share_one_cache_at_once(start, tmp_path, expected):
    for name, child in {name: start("--jobs", 2, out=name) for name in "ab"}.items():
        assert_finishes(child, tmp_path / name, expected)


@pytest.fixture
def interruptible():
    """A shell's background job ignores Ctrl-C, and would pass that on to the run."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@posix_only
@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_a_stopped_run_leaves_no_worker_and_resumes(start, tmp_path, cache, expected, how):
    (tmp_path / "hold").touch()
    child = start("--jobs", 2)
    waiting_worker(tmp_path)
    family = psutil.Process(child.pid).children(recursive=True)
    if how == "ctrl-c":
        os.killpg(child.pid, signal.SIGINT)
        assert child.wait(60) == 130 and "Traceback" not in (tmp_path / "run.log").read_text()
    else:
        child.kill()
    eventually(lambda: all(map(gone, family)))

    done = {entry: entry.stat().st_mtime_ns for entry in cache.rglob("*.stage")}
    (tmp_path / "hold").unlink()
    assert_finishes(start("--jobs", 2), tmp_path / "run", expected)
    assert done and all(entry.stat().st_mtime_ns == written for entry, written in done.items())


@contextmanager
def dask_cluster(tmp_path, names, *more):
    """The address of a real scheduler on loopback, with a worker for each name."""
    distributed = pytest.importorskip("distributed")
    dask, local = (
        [sys.executable, "-m", "dask"],
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    local += ["--scheduler-file", tmp_path / "scheduler.json"]
    with ExitStack() as stack:
        stack.enter_context(process([*dask, "scheduler", "--port", 0, *local], tmp_path / "scheduler.log"))
        for name in names:
            options = ["--nthreads", 1, *more, "--local-directory", tmp_path / name]
            stack.enter_context(
                process([*dask, "worker", *local, *options], tmp_path / f"{name}.log", cwd=tmp_path)
            )
        with distributed.Client(scheduler_file=str(tmp_path / "scheduler.json"), timeout=120) as client:
            client.wait_for_workers(len(names), timeout=120)
            address = client.scheduler.address
        yield address


@posix_only
def test_on_dask_a_plugin_that_kills_its_worker_fails_its_own_cells_only(tmp_path, cache, monkeypatch):
    (tmp_path / "deadly.py").write_text(DEADLY)
    # So every task that waits on a worker when it dies is blamed at once, and not at the fourth time.
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__WORKER_SATURATION", "inf")
    suite = small_suite(adaptations={"deadly": "deadly", "map": {"use": "map", "relevance": [1, 2, 4, 8]}})
    with dask_cluster(tmp_path, "a", "--nanny") as address:
        result = run_here(suite, tmp_path / "run", plugins=[tmp_path / "deadly.py"], scheduler=address)
    failures = {cell["adaptation"]: cell["failure"] for cell in result.record["cells"] if cell["failure"]}
    assert list(failures) == ["deadly"] and "worker died" in failures["deadly"]["reason"]


@posix_only
def test_a_dask_cluster_that_loses_a_worker(start, tmp_path, expected, monkeypatch):
    installed = tmp_path / "installed_plugin.py"
    installed.write_text("from adaptbench_plugins.adaptation.map import Map\nclass Mine(Map): ...\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with dask_cluster(tmp_path, "ab", "--no-nanny") as address:
        (tmp_path / "hold").touch()
        child = start("--scheduler", address)
        os.kill(waiting_worker(tmp_path), signal.SIGKILL)
        (tmp_path / "hold").unlink()
        assert_finishes(child, tmp_path / "run", expected)

        script = (
            "import adaptbench, installed_plugin, sys; adaptbench.run(sys.argv[1], out='mine', "
            "scheduler=sys.argv[2], set={'adaptations': {'mine': installed_plugin.Mine}})"
        )
        (tmp_path / "suite.toml").write_text(SUITE_FILE)
        client = [sys.executable, "-c", script, "suite.toml", address]
        subprocess.run(client, cwd=tmp_path, check=True)
        installed.write_text(installed.read_text().replace("...", "relevance: float = 1"))
        assert (
            "Restart the workers"
            in subprocess.run(client, cwd=tmp_path, capture_output=True, text=True).stderr
        )

        with (
            Workspace(scheduler=address) as workspace,
            pytest.raises(adaptbench.InputError, match="cannot see"),
        ):
            workspace.workers.require_visible([tmp_path / "only on another machine"])
