"""Check a `choices` operation against the rest of its file."""

from trialflow.operations.choices.spec.files.cohort import checked_cohort
from trialflow.operations.choices.spec.files.reading import read_trials
from trialflow.operations.choices.spec.models import checked_models, with_outcome_key
from trialflow.operations.choices.spec.plan import ChoicesPlan
from trialflow.operations.choices.spec.regressor_names import check_regressors
from trialflow.operations.choices.spec.section import ChoicesSection
from trialflow.operations.choices.spec.tasks.checks import with_simulated
from trialflow.operations.cohorts.sources import other_files
from trialflow.operations.interface import Checking
from trialflow.specs.faults import Faults


def checked_plan(id: str, section: ChoicesSection, file: Checking) -> ChoicesPlan | None:
    """The checked plan, or None after adding its faults to the file's."""
    at, outer = ("operations", id, ChoicesPlan.operation), file.document.faults
    file.conditions.used.update(section.conditions)
    if outer.has(*at):  # reading would only find false faults
        return None
    plan = None
    with outer.within(*at) as faults:
        plan = with_simulated(_plan(id, section, file, faults), file, faults)
    return None if outer.has(*at) else plan


def _plan(id: str, section: ChoicesSection, file: Checking, faults: Faults) -> ChoicesPlan:
    if not (section.trials or section.conditions):
        faults.add("has nothing to analyse; give it `trials` or `conditions`")
    section = with_outcome_key(section, faults)
    models = checked_models(section.models, faults)
    check_regressors(section, faults)
    others = other_files(file.named_files, file.sections, file.folder)
    readings = read_trials(section, file.folder, others, faults)
    cohort = checked_cohort(section, readings, file, faults)
    return ChoicesPlan(
        id=id,
        section=section,
        options=readings.options,
        models=models,
        subjects=cohort.subjects,
        files=cohort.files,
        groups=cohort.groups,
        warnings=(*readings.warnings, *cohort.warnings),
        absences=cohort.absences,
    )
