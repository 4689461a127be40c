import pytest

from support.targets import target
from trialflow import AtlasPlan, resolve
from trialflow.operations import atlas
from trialflow.operations.chunks import ChunkStore
from trialflow.operations.simulation import compute
from trialflow.operations.trials import Trials, read_chunks
from trialflow.operations.workloads import workloads_of
from trialflow.records.spool import Spool
from trialflow.specs.numerics import Numerics


@pytest.mark.parametrize(("blocks", "seed"), [(1, 14), (2, 3)])
def test_a_constant_answer_is_not_above_chance_on_labels_that_favour_it(tmp_path, blocks, seed):
    nodes = ("constant_left", "oracle")
    conditions = [target(n, "delayed_cue", id=n, horizon=None, root_seed=seed) for n in nodes]
    plan = resolve(AtlasPlan("a", conditions, "delayed_cue__delay_0", trials=80, blocks=blocks))
    runs = {}
    for name, work in workloads_of(plan, Numerics()).items():
        compute(work, range(work.n_trials), ChunkStore(tmp_path, work.digest), 1, lambda: None)
        runs[name] = Trials(work.target, read_chunks(tmp_path, work)[0])
    table = atlas.gather("a", plan.section, runs, Spool(tmp_path)).tables["atlas"]
    assert (table["native_ci_lower"] > 0.5).all()
    assert table["native_above_chance"].tolist() == [False, True]
