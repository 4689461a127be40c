"""The findings and figures of a `choices` record."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from trialflow.records.reading import Record
from trialflow.report.content import HEADLINE, Finding


def findings(record: Record) -> Iterator[Finding]:
    """How many trials there were."""
    trials = record.tables["trials"]
    yield Finding(
        f"There were {len(trials):,} trials.", f"Subjects: {trials['subject'].nunique()}."
    )


def figures(record: Record) -> Iterator[tuple[str, Figure]]:
    """Each model's held-out score."""
    figure, models = Figure(), record.tables["models"]
    figure.subplots().plot(models["model"], models["held_out_bits"], "o")
    yield HEADLINE, figure
