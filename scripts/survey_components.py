"""Find each component's tests, manual entry and example, and rewrite the file of that evidence.

scripts/env python scripts/survey_components.py
"""

import json
import re
from pathlib import Path
from typing import Any

from trialflow.specs.bodies.catalogue import EVIDENCE_FILE, ComponentInfo, components
from trialflow.specs.files.embodiment import read_embodiment_config

MANUAL, EXAMPLES = "docs/bodies.md", "config/examples/bodies"
CONFORMANCE, CORE = "tests/bodies/test_components.py", "tests/bodies/test_core.py"


def _tests(root: Path, file: str, info: ComponentInfo) -> list[str]:
    """Those whose names start with the component's family and kind."""
    pattern = rf"^def (test_{info.family}_{info.kind}_\w+)"
    return [f"{file}::{name}" for name in re.findall(pattern, (root / file).read_text(), re.M)]


def survey(root: Path) -> dict[str, Any]:
    examples = {
        f"{part.family}/{part.kind}": path.relative_to(root).as_posix()
        for path in sorted((root / EXAMPLES).glob("*.toml"))
        for part in read_embodiment_config(path).components
    }
    manual = (root / MANUAL).read_text()
    return {
        info.key: {
            "conformance": _tests(root, CONFORMANCE, info),
            "docs": MANUAL if f"| `{info.key}` |" in manual else None,
            "example": examples.get(info.key),
            "core_tests": _tests(root, CORE, info),
        }
        for info in components()
    }


if __name__ == "__main__":
    EVIDENCE_FILE.write_text(json.dumps(survey(Path(__file__).parents[1]), indent=2) + "\n")
