"""Data recorded from other programs. It is not ours to ship, so tests skip without it."""

import os
from pathlib import Path

import numpy as np
import pytest

from support.projects import CHECKOUT


def reference(name):
    folder = Path(os.environ.get("TRIALFLOW_REFERENCE", CHECKOUT.parent / "shared" / "reference"))
    if not (folder / name).exists():
        pytest.skip(f"needs the outside data {name}; set TRIALFLOW_REFERENCE to its folder")
    return folder / name


def trajectory(name):
    with np.load(reference(f"brainlesslab/{name}.npz")) as file:
        return dict(file)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9)
