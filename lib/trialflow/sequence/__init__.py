"""Maze protocols. A control judges each move of an animal, and says what may come next."""

from trialflow.sequence.catalogue import make_control
from trialflow.sequence.control import TICK, SequenceControl, SequenceStepResult
from trialflow.sequence.cycles import (
    DefaultSeqControl,
    ErrCorrSeqControl,
    IncrementalDifficultySeqControl,
    LinearTrackSeqControl,
)
from trialflow.sequence.foraging import FreeSeqControl, WAlternationSeqControl, WinShiftSeqControl

__all__ = [
    "TICK",
    "DefaultSeqControl",
    "ErrCorrSeqControl",
    "FreeSeqControl",
    "IncrementalDifficultySeqControl",
    "LinearTrackSeqControl",
    "SequenceControl",
    "SequenceStepResult",
    "WAlternationSeqControl",
    "WinShiftSeqControl",
    "make_control",
]
