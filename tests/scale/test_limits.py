"""Work that cannot fit is refused before its memory is taken."""

import json
import subprocess
import sys

import pytest

from mixreg import InputError, limits

UNDER_A_CAP = """
import json, resource, tracemalloc, psutil, numpy as np, pandas as pd, mixreg as m
rng = np.random.default_rng(0)
long, square, wide = rng.random((60_000, 3)), rng.random((1500, 1400)), rng.random((40, 20_000))
groups = np.arange(40) % 2
items, counts = long[:200] > 0.5, np.full(200, 1e8)
normals, tree = m.Mclust(2, "VVV").fit(long[:500]), m.HClust(linkage="single").fit(long)
classes = m.LatentClass(2, n_init=1, sampling_weights=False).fit(items, sample_weight=counts)
jobs = {
    "HClust": lambda: m.HClust().fit(long),
    "Diana": lambda: m.Diana().fit(long),
    "cophenetic": tree.cophenetic,
    "KMeans": lambda: m.KMeans(3, n_init=10**9).fit(long),
    "resample": lambda: normals.resample(n_replicates=10**9),
    "LatentClass": lambda: m.LatentClass(2, n_init=10**6).fit(items),
    "LatentTransition": lambda: m.LatentTransition(2, waves=3, n_init=10**6).fit(items),
    "simulation": lambda: classes.set_params(bootstrap=9).fit(items, sample_weight=counts),
    "Mclust, square": lambda: m.Mclust().fit(square),
    "MclustSSC": lambda: m.MclustSSC("VVV").fit(wide, groups),
    "MclustDA": lambda: m.MclustDA(models="VVV").fit(wide, groups),
}
for name in ("DensityMclust", "ModalClust", "BayesianMixture"):
    jobs[name] = lambda name=name: getattr(m, name)().fit(square if name[0] == "D" else wide)
cap, found = psutil.Process().memory_info().vms + 2 * 10**9, {}
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
tracemalloc.start()
for name, job in jobs.items():
    tracemalloc.reset_peak()
    try:
        job()
        message = "done"
    except (m.InputError, MemoryError) as error:
        message = str(error)
    found[name] = message, tracemalloc.get_traced_memory()[1]
print(json.dumps(found))
"""


def test_work_past_a_memory_cap_is_refused_before_it_is_tried():
    run = subprocess.run([sys.executable, "-P", "-c", UNDER_A_CAP], capture_output=True, text=True)
    assert not run.returncode, run.stderr
    found = json.loads(run.stdout).items()
    # A billion repeats are past a stated limit, which refuses them before memory is counted.
    expected = dict.fromkeys(["KMeans", "resample"], "must be at most 1,000,000")
    assert not {
        job: text for job, (text, _) in found if expected.get(job, "GB of memory") not in text
    }
    assert not {job: peak for job, (_, peak) in found if peak > 3e8}


@pytest.mark.parametrize(
    ("membership", "mount", "limit", "use", "cache"),
    [
        ("0::", "", "memory.max", "memory.current", "inactive_file"),
        (
            "4:memory:",
            "memory",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file",
        ),
    ],
)
def test_a_containers_limit_counts(tmp_path, monkeypatch, membership, mount, limit, use, cache):
    """The job's limit binds its step: 0.5 GB, less 0.4 in use, of which 0.1 is cache."""
    job = tmp_path / "sys/fs/cgroup" / mount / "job"
    for path, text in {
        tmp_path / "proc/self/cgroup": f"3:cpu:/\n{membership}/job/step\n",
        job / "step" / limit: "max\n",
        job / limit: "500000000\n",
        job / use: "400000000\n",
        job / "memory.stat": f"anon 300000000\n{cache} 100000000\n",
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    monkeypatch.setattr(limits, "_ROOT", tmp_path)
    limits.require_memory(1.9e8, "This", "")
    with pytest.raises(InputError, match=r"needs 0\.3 GB of memory, and 0\.2 GB is free"):
        limits.require_memory(3e8, "This", "")
