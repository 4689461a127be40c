"""Rewrite the table of task contracts in docs/models.md from the registry.

scripts/env python scripts/task_table.py
"""

import re
from pathlib import Path

from trialflow import DEFAULT_REGISTRY
from trialflow.report.wording import number
from trialflow.tasks import definition

PAGE = Path(__file__).resolve().parents[1] / "docs" / "models.md"
HEADER = "| Task | Inputs | Effectors | Frames | Horizon (warm-up) | Outcome | Range | Chance |"


def row(key: str) -> str:
    task, chance = definition(key), DEFAULT_REGISTRY.task_spec(key).chance
    assert chance is not None
    level = f"{chance.mean:.4f} ± {chance.standard_error:.4f}" if chance.trials else chance.mean
    cells = [
        f"`{key}`",
        task.n_inputs,
        task.n_effectors,
        task.neural_frames,
        f"{task.default_horizon:,}" + f" ({task.default_warmup:,})" * bool(task.default_warmup),
        f"`{task.outcome_key}`",
        f"{task.floor:g} to {number(round(task.upper_bound))}",
        str(level).replace("-", "−"),
    ]
    return f"| {' | '.join(map(str, cells))} |"


def with_table(page: str) -> str:
    tasks = [*DEFAULT_REGISTRY.tasks("control"), *DEFAULT_REGISTRY.tasks("probe")]
    table = "\n".join([HEADER, "|---" * HEADER.count(" |") + "|", *map(row, tasks)])
    return re.sub(r"^\| Task \| Inputs .*?(?=\n\n)", table, page, count=1, flags=re.M | re.S)


if __name__ == "__main__":
    PAGE.write_text(with_table(PAGE.read_text("utf-8")), "utf-8")
