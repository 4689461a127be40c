"""What an NWB file has to say of a session's lab and animal. None of it is ever made up."""

import re
from typing import Any

from trialflow.specs.maze.study import MazeStudy


def nwb_metadata(study: MazeStudy, subject: str, description: str | None) -> dict[str, Any]:
    """The keys of the `file` and its `subject`, or else what is `missing`."""
    lab, animal = study.lab, study.subjects[subject]
    is_named = lab.experimenter and all(
        re.fullmatch(r"[^,]+, \S.*", each) for each in lab.experimenter
    )
    needs = {
        "a `question` or `title`": description,
        "`lab.institution`": lab.institution,
        '`lab.experimenter`, as "Last, First"': is_named,
        "`lab.keywords`": lab.keywords,
        "the subject's `species`, in Latin": re.fullmatch(
            r"[A-Z][a-z]+ [a-z]+", animal.species or ""
        ),
        "the subject's `sex`": animal.sex,
        "the subject's `age` or `date_of_birth`": animal.age or animal.date_of_birth,
    }
    if missing := [name for name, given in needs.items() if not given]:
        return {"missing": missing}
    file = {"experiment_description": description, "institution": lab.institution, "lab": lab.name}
    file |= {"experimenter": [*lab.experimenter], "keywords": [*lab.keywords]}  # type: ignore[dict-item]
    details = {"group": animal.group, **animal.other}
    said = "; ".join(f"{key}: {value}" for key, value in details.items() if value)
    own = {
        key: getattr(animal, key) for key in ("species", "strain", "sex", "age", "date_of_birth")
    }
    own |= {"subject_id": subject, "description": said or f"A subject of {study.experiment}."}
    return {"file": file, "subject": own}
