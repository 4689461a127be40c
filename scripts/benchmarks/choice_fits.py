"""The time of the GLM-HMM and of drifting weights, against dynamax and PsyTrack on one core."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import isolated, verdict
from benchmarks.training_race import PEERS_VARIABLE
from calibration.subjects.changing import STATES, chain, choosing, walks
from trialflow.analysis.choices.history import logistic_weights
from trialflow.analysis.choices.regressors import regressors
from trialflow.specs.catalogue.choice_models.changing import GlmHmmOptions

HOW_TO_INSTALL = f"""\
choice_fits: NOT MEASURED; first give the peers an environment of their own:
  python3 -m venv ~/peers
  ~/peers/bin/pip install psytrack==2.0.2 dynamax==1.0.3
  export {PEERS_VARIABLE}=~/peers"""
PEERS = {"glm_hmm": "dynamax", "drifting": "PsyTrack"}
TARGET, TRIALS, MANY_TRIALS = 5, 5_000, 40_000
MOST_GROWTH = 1.5
"""Of the time for each trial, from `TRIALS` to `MANY_TRIALS`."""
SAME_HEIGHT = 0.2
"""Log likelihoods this close differ only by the priors, and by where each search ends."""
_HERE = Path(__file__).parent


class Result(NamedTuple):
    log_likelihood: float
    fitting: float
    """The CPU seconds of one fit, once all is imported and compiled."""
    whole: float
    """Those from the start of the process to the end of its first fit."""


def _write_subject(path: Path, key: str, count: int) -> None:
    rng, options = np.random.default_rng(0), GlmHmmOptions()
    sigmas = 2.0 ** np.array([-6, -7, -7, -5])
    weights = STATES[chain(rng, count)] if key == "glm_hmm" else walks(rng, count, sigmas)
    trials = choosing(rng, weights)
    design = np.column_stack([*regressors(trials).values()])
    np.savez(
        path,
        choice=trials.choice,
        session=trials.session,
        reward=np.asarray(trials.reward),
        inputs=design[:, :-1],
        fixed=logistic_weights(design, trials.choice),
        states=options.states,
        starts=options.starts,
    )


def _timed(python: str, script: str, key: str, count: int) -> Result:
    environment = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false", "JAX_PLATFORMS": "cpu"}
    with tempfile.TemporaryDirectory() as folder:
        _write_subject(path := Path(folder, "trials.npz"), key, count)
        printed = subprocess.check_output([python, _HERE / script, key, path], env=environment)
    return Result(*json.loads(printed.splitlines()[-1]))


def _results(key: str, peer: str) -> tuple[Result, Result, Result]:
    """Ours, the peer's, and ours on many trials."""
    own = sys.executable, "own_choice_fits.py", key
    return (
        _timed(*own, TRIALS),
        _timed(peer, "peer_choice_fits.py", key, TRIALS),
        _timed(*own, MANY_TRIALS),
    )


def speed() -> bool:
    """It needs the peers, in the environment that PEERS_VARIABLE names."""
    if PEERS_VARIABLE not in os.environ:
        print(HOW_TO_INSTALL)
        return False
    python, met = str(Path(os.environ[PEERS_VARIABLE], "bin", "python").absolute()), []
    for key, peer in PEERS.items():
        ours, theirs, long = isolated(_results, key, python, one_core=True)
        own, other = ours.log_likelihood, theirs.log_likelihood
        line = f"{key}, {TRIALS:,} trials: a log likelihood of {own:.2f}, and {peer} {other:.2f}"
        met.append(verdict(line, f"at most {SAME_HEIGHT} lower", own > other - SAME_HEIGHT))
        for field, name in (("whole", "with imports and compilation"), ("fitting", "without")):
            own, other = getattr(ours, field), getattr(theirs, field)
            line = f"  {name}: {other / own:.1f} × {peer} ({own:.2f} against {other:.1f} s)"
            met.append(verdict(line, f"{TARGET} ×", other / own >= TARGET))
        growth = long.fitting / MANY_TRIALS / (ours.fitting / TRIALS)
        line = f"  {MANY_TRIALS:,} trials: {long.fitting:.2f} s, or {growth:.2f} × as long for each"
        met.append(verdict(line, f"under {MOST_GROWTH} ×", growth < MOST_GROWTH))
    return all(met)
