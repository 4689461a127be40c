"""The findings of a `behaviour` operation."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from trialflow.operations.behaviour.columns import CERTAIN
from trialflow.operations.behaviour.groups import group_mean
from trialflow.records.reading import Record
from trialflow.report import behaviour_figures, behaviour_tables
from trialflow.report.behaviour_figures import MAX_SUBJECTS, STRATEGY_NAMES, stage_name
from trialflow.report.behaviour_tables import table_of
from trialflow.report.content import HEADLINE, Finding, rows_of, settings_of
from trialflow.report.simulation import listed
from trialflow.report.wording import count, marked, p_value, share, verdict, with_interval
from trialflow.specs.plans.benchmark import ALPHA

TEMPLATE = "behaviour.qmd"
tables = behaviour_tables.tables
MAX_FINDINGS, FEW = 8, 2

_CAPTION = (
    "Solid lines are state-space learning curves, with a 90% band for a lone subject, a bold mean "
    "for a group, and a triangle at the learning trial. A model condition is dashed, within the "
    "range of nine of its trials in ten. Dotted is the agent that clearly fits a subject best, if "
    "there is one, run on that subject's own sessions."
)


def findings(record: Record) -> Iterator[Finding]:
    blocks = record.tables["rule_blocks"]
    if blocks.empty:
        yield Finding("There are no scored visits yet.", _progress(record) or "")
        return
    if "evident_trial" not in record.tables["learning"]:
        yield Finding(
            "An earlier release made this record.",
            "Its chance, learning trials, best strategies and comparisons of groups can be wrong. "
            "Run it again.",
        )
    tests = blocks[~(blocks["chance"] > CERTAIN)]  # habituation, say, has nothing to learn
    blocks = tests if len(tests) else blocks
    found: list[Finding] = []
    for (source, group), own in blocks.groupby(["source", blocks["group"].fillna("")], sort=False):
        if source != "model" and own["subject"].nunique() <= FEW:
            found += (_of_subject(record, each) for _, each in own.groupby("subject", sort=False))
        else:
            found.append(_of_group(record, str(source), str(group), own))
    yield from found[:MAX_FINDINGS]
    yield from _of_contrasts(record)
    if progress := _progress(record):
        yield Finding("Not every session is in these results.", progress)


def _progress(record: Record) -> str | None:
    counts = record.summary["sessions"]
    words = {"missing": "missing", "excluded": "excluded", "no_rule": "without a rule"}
    parts = [f"{counts[status]:,} {word}" for status, word in words.items() if status in counts]
    total = count(sum(counts.values()), "session")
    return f"Of {total}: {', '.join(parts)}. The report lists them." if parts else None


def _learning(record: Record, blocks: pd.DataFrame, by_trip: bool = True) -> pd.DataFrame:
    """The rows of these blocks. W alternation is two things to learn, rather than one."""
    own = table_of(record, "learning").merge(blocks[["source", "subject", "block"]])
    trips = own[own["series"] != "all"]
    return trips if by_trip and len(trips) else own[own["series"] == "all"]


def _claim(name: str, protocol: str, learning: pd.DataFrame) -> str:
    """Whether and when a subject learnt a block's series, and any later decline."""
    series = rows_of(learning.dropna(subset="variance"))
    if not series:
        return f"{name} has no learning curve on {protocol}, which left it no choice to get wrong."

    def trials(column: str) -> str:
        own = (each for each in series if not pd.isna(getattr(each, column)))
        return " and ".join(
            f"{each.series} trial {getattr(each, column):,}".removeprefix("all ") for each in own
        )

    if not (learnt := trials("learning_trial")):
        return f"{name} has no learning trial on {protocol}."
    lacking = (each.series for each in series if pd.isna(each.learning_trial))
    rest = "".join(f", and has no {each} learning trial" for each in lacking)
    decline = f" It then got worse, from about {fell}." if (fell := trials("decline_trial")) else ""
    return f"{name} learnt {protocol} from {learnt}{rest}.{decline}"


def _of_subject(record: Record, blocks: pd.DataFrame) -> Finding:
    first, later = rows_of(blocks)[0], len(blocks) - 1
    name, learning = marked(first.source, first.subject), _learning(record, blocks.head(1))
    if not learning["learning_trial"].count():  # both trips together may show what neither does
        learning = _learning(record, blocks.head(1), by_trip=False)
    null = "" if pd.isna(first.p_value) else f"; p-value {p_value(first.p_value)}"
    evidence = (
        f"{share(first.score)} of {count(int(first.choices), 'choice')} were correct (chance "
        f"{share(first.chance)}{null})."
        if first.choices
        else f"All of its {count(int(first.visits), 'visit')} were guided or not scored."
    )
    if not (learning["learning_trial"].count() or pd.isna(first.p_value)) and first.p_value < ALPHA:
        evidence += " A learning trial needs stronger evidence than a score above chance does."
    fits = record.tables["strategies"].merge(blocks.head(1)[["source", "subject", "block"]])
    if best := [*fits["strategy"][fits["best"]]]:
        evidence += f" Its best strategy model is {STRATEGY_NAMES[best[0]]}."
    elif len(fits):
        evidence += " No strategy model is clearly the best."
    evidence += f" The tables have its {count(later, 'later rule block')}." * bool(later)
    return Finding(_claim(name, first.protocol, learning), evidence)


def _learners(series: str, learning: pd.DataFrame) -> str:
    """How many of a group learnt a series, when, and how many of them then declined."""
    trials, declines = learning["learning_trial"].dropna(), learning["decline_trial"].count()
    kind = "a" if series == "all" else f"an {series}"
    text = f"{len(trials)} of {len(learning)} have {kind} learning trial"
    if len(trials):
        text += f" (median {trials.astype(float).median():g} among those)"
    return text + f", and {declines} of those then got worse" * bool(declines)


def _of_group(record: Record, source: str, group: str, blocks: pd.DataFrame) -> Finding:
    first = rows_of(blocks)[0]
    own = blocks[(blocks["protocol"] == first.protocol) & (blocks["repeat"] == first.repeat)]
    who, unit = (
        marked(source, group or "The subjects"),
        "simulated animal" if source == "model" else "subject",
    )
    if not own["score"].count():
        return Finding(
            f"{who} had no choice to get wrong on {first.protocol}.", f"Of {count(len(own), unit)}."
        )
    score, learning = group_mean(own), _learning(record, own)
    parts = [_learners(str(name), each) for name, each in learning.groupby("series", sort=False)]
    interval = "" if score.n < 2 else f", 95% CI {share(score.lower)} to {share(score.upper)}"
    fewest, most = int(own["sessions"].min()), int(own["sessions"].max())
    sessions = f"{fewest} to " * (fewest < most) + count(most, "session")
    return Finding(
        f"{who} scored {share(score.mean)} on {first.protocol}.",
        f"Over {count(len(own), unit)} with {sessions}{interval}; chance "
        f"{share(own['chance'].mean())}. {'; '.join(parts)}.",
    )


def _of_contrasts(record: Record) -> Iterator[Finding]:
    scores = rows_of(table_of(record, "group_contrasts").query("measure == 'score'"))
    for row in sorted(scores, key=lambda row: not row.p_holm < ALPHA)[: MAX_FINDINGS // 2]:
        relation = verdict(row.difference, row.ci_lower, row.ci_upper, row.p_holm)
        elsewhere = f" on {row.other_protocol}, each set against its own chance"
        evidence = (
            "A difference in score less chance of "
            f"{with_interval(row.difference, row.ci_lower, row.ci_upper)}, with "
            f"{row.n} and {row.n_other} animals; Holm-corrected p-value {p_value(row.p_holm)}."
        )
        if not pd.isna(row.choices):
            evidence += (
                f" It compares what every animal has: the first {count(row.choices, 'choice')} "
                f"that could fail, in {count(row.sessions, 'session')}."
            )
        if row.left_out:
            evidence += f" It leaves out {count(row.left_out, 'animal')} with too few of those."
        yield Finding(
            f"On {stage_name(row.protocol, row.repeat)}, {marked(row.source, row.group)} "
            f"{relation} {row.other}{elsewhere * (row.other_protocol != row.protocol)}.",
            evidence,
        )


def _walkers(record: Record) -> list[str]:
    """A sentence on the arms that chance is drawn from, for each protocol and layout."""
    keys = ["protocol", "has_doors", "may_repeat"]
    blocks = table_of(record, "rule_blocks").dropna(subset=keys)
    real = blocks[blocks["source"] == "animal"]
    return [
        f"Under {row.protocol}, the walker chooses among "
        + (
            "the arms that the protocol opens"
            if row.has_doors
            else "all arms, as there are no doors"
        )
        + (", and may repeat the last." if row.may_repeat else ", and never repeats the last.")
        for row in rows_of((real if len(real) else blocks)[keys].drop_duplicates())
    ]


def answer_values(record: Record) -> dict[str, Any]:
    real = record.manifest["source"] == "animal"
    lead = "What is marked simulated is no animal's data." if real else "Simulated data."
    return {"caption": f"{lead} {_CAPTION}"}


def _subjects(record: Record) -> dict[str, tuple[str, str]]:
    """The source and name of the subject in each figure. Models get one only if they are alone."""
    table = record.tables["subjects"]
    others = table[table["source"] != "model"]
    chosen = (others if len(others) else table.drop_duplicates("group")).head(MAX_SUBJECTS)
    return {f"subject-{n}": (row.source, row.subject) for n, row in enumerate(rows_of(chosen), 1)}


def page_values(record: Record) -> dict[str, Any]:
    used = {*record.tables["rule_blocks"]["protocol"]}
    return {
        "subjects": {name: marked(*who) for name, who in _subjects(record).items()},
        "n_subjects": int((record.tables["subjects"]["source"] != "model").sum()),
        "has_groups": len(record.tables["group_contrasts"]) > 0,
        "protocols": {k: listed(v) for k, v in record.resolved["protocols"].items() if k in used},
        "conditions": {
            target["id"]: listed(
                {"node": target["composition"]["node"], **target["composition"]["parameters"]}
            )
            for target in record.resolved["targets"]
        },
        "walkers": _walkers(record),
        "given_chance": ", ".join(
            f"{share(level)} for {series} choices"
            for series, level in settings_of(record).get("chance", {}).items()
            if level
        ),
        "criterion": settings_of(record)["criterion"],
    }


def figures(record: Record) -> Iterator[tuple[str, Figure]]:
    drawing = behaviour_figures.Drawing(record)
    yield HEADLINE, drawing.headline()
    if len(record.tables["group_contrasts"]):
        yield "groups", drawing.groups()
    for name, who in _subjects(record).items():
        yield name, drawing.subject(*who)
