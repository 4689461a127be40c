"""Two real rats on the two-step task credit a reward to the choice that usually leads to it."""

import json

import pandas as pd

from support.reference import reference
from support.running import run_here


def test_both_rats_are_model_based_although_the_ports_of_one_are_crossed(tmp_path):
    rats = {"files": str(reference("choices/two_step_rats.csv")), "columns": {"subject": "rat"}}
    keys = {"trials": rats | {"keep": {"violation": 0}}}
    keys["models"] = ["win_stay", {"q_learning": {"outcome": "port"}}]
    study = {"id": "s", "execution": {"reports": []}, "operations": {"rats": {"choices": keys}}}
    (tmp_path / "config.yaml").write_text(json.dumps(study))
    run_here(tmp_path / "config.yaml")
    models = pd.read_parquet(tmp_path / "results/s/rats/data/models.parquet")
    best = models[models["best"]].set_index("subject")["model"]
    assert best.to_dict() == {"M055": "model_based", "M064": "model_based"}
