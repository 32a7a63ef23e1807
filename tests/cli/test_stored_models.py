"""Files in format 1 must keep opening. If this fails, teach the loader to read them: do not make the files again.

Each was written by `boundkit certify rows.csv OPTIONS --save NAME.skops`, with the options below.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import boundkit as bk

STORED = Path(__file__).parent / "format_1"
OPTIONS = {
    "classifier": "--target label --ignore price --max-degree 2",
    "regressor": "--target price --ignore label --threshold 1 --kernel rbf",
}
RISKS = {"classifier": 0.49782825, "regressor": 0.15331755}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", OPTIONS)
def test_a_model_in_format_1_opens_and_knows_its_training_rows(boundkit, name):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    result = boundkit(f"certify rows.csv --model {name}.skops --json").json
    assert (result["n_test"], result["risk"]) == (18, pytest.approx(RISKS[name]))
    held_out = bk.load_model(f"{name}.skops").boundkit_record_["held_out"]
    pd.read_csv("rows.csv").drop(held_out).to_csv("seen.csv", index=False)
    assert boundkit(f"certify seen.csv --model {name}.skops --json").json["risk"] == 1
