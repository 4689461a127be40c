"""How much of an experiment's CPU time is simulation."""

import json
import subprocess
import sys

from benchmarks.harness import RUN, children_seconds, study, timed, verdict

TARGET = 0.85
TRIALS = {"falandays_tracking": 60_000, "falandays_pong": 5_000}
"""About ten minutes of one core in all."""

_STUDY = {
    "id": "overhead",
    "conditions": {
        name: {"preset": name, "evaluation": {"blocks": n}} for name, n in TRIALS.items()
    },
    "operations": {
        "both": {"benchmark": {"cases": [{"id": name, "conditions": [name]} for name in TRIALS]}}
    },
}
_PLAIN = """
import json, sys, time
from trialflow import DEFAULT_REGISTRY, EvaluationSpec, EvaluationTarget, evaluate

seconds = 0
for name, blocks in json.loads(sys.argv[1]).items():
    preset = DEFAULT_REGISTRY.composition_spec(name)
    evaluate(EvaluationTarget(name, preset, EvaluationSpec(horizon=1)))
    start = time.process_time()
    evaluate(EvaluationTarget(name, preset, EvaluationSpec(blocks=blocks)))
    seconds += time.process_time() - start
print(seconds)
"""


def share() -> bool:
    """From an empty cache to the reports, against the same trials in a compiled `evaluate`.

    The two run at one time, so that a drift in the machine's speed meets both.
    """
    plain = [sys.executable, "-c", _PLAIN, json.dumps(TRIALS)]
    with (
        study(json.dumps(_STUDY)) as folder,
        subprocess.Popen(plain, stdout=subprocess.PIPE) as beside,
    ):
        before = children_seconds()
        timed(folder, *RUN, XDG_CACHE_HOME=str(folder))
        whole, simulating = children_seconds() - before, float(beside.communicate()[0])
    line = f"an experiment of {whole:.0f} CPU seconds: {simulating / whole:.1%} is simulation"
    return verdict(line, f"over {TARGET:.0%}", simulating / whole > TARGET)
