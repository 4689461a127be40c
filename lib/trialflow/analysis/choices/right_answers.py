"""Whether a subject's rewards mean right answers, as far as its trials show.

If one of two options is right and only that one pays, each trial reveals which it was: the chosen
one if it paid, and else the other. In a task with a stimulus those answers fall on the two sides
of a boundary. In a bandit they do not.
"""

import numpy as np

from trialflow.analysis.arrays import Flags, Floats
from trialflow.analysis.choices.chance import penalised_weights
from trialflow.analysis.choices.trials import ChoiceTrials

FEWEST_OF_EACH = 5
"""The trials that are needed of each answer, and without a reward."""
MOST_SLIPS, MOST_SLIPS_OF_ERRORS = 0.01, 0.1
"""The trials on the wrong side of the boundary, as a share of all and of those without reward."""
_WEIGHT_SD = 1_000.0


def trials_with_right_answer(trials: ChoiceTrials, scored: Flags) -> Flags | None:
    """Which `scored` trials have a right answer that the reward shows; None if none has.

    One value at the boundary, such as zero contrast, may have no right answer.
    """
    if len(trials.options) != 2 or not trials.stimuli or trials.success is None:
        return None
    won = trials.success[scored] > 0
    answer = (trials.choice[scored] == 1) == won
    stimuli = np.column_stack([*trials.stimuli.values()])[scored]
    _, level = np.unique(_along_boundary(stimuli, answer), return_inverse=True)
    lasts, firsts = np.bincount(level, answer), np.bincount(level, ~answer)
    below = lasts.cumsum() - lasts
    above = firsts.sum() - firsts.cumsum()
    boundary = (below + above).argmin()
    for is_clear, slips in (
        (np.ones(len(level), bool), (below + above + firsts).min()),
        (level != boundary, (below + above)[boundary]),
    ):
        errors = (~won[is_clear]).sum()
        fewest = min(answer[is_clear].sum(), (~answer[is_clear]).sum(), errors)
        allowed = min(MOST_SLIPS * is_clear.sum(), MOST_SLIPS_OF_ERRORS * errors)
        if fewest >= FEWEST_OF_EACH and slips <= allowed:
            return is_clear
    return None


def _along_boundary(stimuli: Floats, answer: Flags) -> Floats:
    """Each trial's place on the line along which the stimuli best tell the answers apart."""
    spread = stimuli.std(axis=0)
    standard = (stimuli - stimuli.mean(axis=0)) / np.where(spread > 0, spread, 1)
    design = np.column_stack([np.ones(len(answer)), standard])
    weights = penalised_weights(design, answer, np.full(design.shape[1], _WEIGHT_SD))
    return np.asarray((standard * weights[1:]).sum(axis=1))
