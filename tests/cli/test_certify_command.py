import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy import sparse, stats
from sklearn.datasets import dump_svmlight_file
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, SVR

import boundkit as bk


def exact_bound(errors, n, delta=0.05):
    return stats.beta.ppf(1 - delta, errors + 1, n - errors)


def held_out_rows(model):
    return model.boundkit_record_["held_out"]


def test_the_bound_is_that_of_the_saved_model_on_its_held_out_rows(boundkit, draw):
    table = draw(200)
    table.to_csv("data.csv", index=False)
    result = boundkit("certify data.csv --max-degree 2 --delta 1% --seed 3 --save m.skops --json").json
    model = bk.load_model("m.skops")
    unseen = table.iloc[held_out_rows(model)]
    assert len(unseen) == result["n_test"] == 60
    assert result["risk"] == pytest.approx(exact_bound((model.predict(unseen) != unseen.label).sum(), 60, 0.01))
    assert (result["format_version"], result["seed"], result["inputs"]["data"]) == (1, 3, "data.csv")
    assert boundkit("certify data.csv --model m.skops --delta 1% --json").json["risk"] == result["risk"]


def test_held_out_rows_have_no_say_in_the_model(boundkit, draw):
    table = draw(120).assign(kind=["p", "q", "r"] * 40, flat=1.0)
    table.loc[::7, "a"] = np.nan
    table.to_csv("data.csv", index=False)
    boundkit("certify data.csv --degree 2 --save first.skops")
    first = bk.load_model("first.skops")
    changed, rows = table.copy(), held_out_rows(first)
    changed.loc[rows, ["a", "flat", "label"]] = [1000, 2, "yes"]
    changed.loc[rows, "kind"] = [f"new {row}" for row in rows]
    changed.to_csv("data.csv", index=False)
    boundkit("certify data.csv --degree 2 --save second.skops")
    np.testing.assert_array_equal(
        bk.load_model("second.skops").decision_function(table), first.decision_function(table)
    )


def test_a_saved_model_reads_other_files(boundkit, draw):
    def messy(table):
        table = table.assign(city=np.where(table.a < 1, "Köln", "7"), member=table.b > 0, row_id=range(len(table)))
        return table.assign(c=table.c.where(table.c < 1, -999))

    messy(draw(150)).to_csv("data.csv", index=False)
    run = boundkit("certify data.csv --kernel rbf -C 1 -C 10 --missing=-999 --save m.skops")
    assert all(words in run.out for words in ("'row_id'", "median: 'c'", "categories"))
    new = messy(draw(300, seed=1)).drop(columns="row_id")
    model = bk.load_model("m.skops")
    np.testing.assert_array_equal(model.decision_function(new), model.decision_function(new.replace(-999, np.nan)))
    errors = (model.predict(new) != new.label).sum()
    assert 20 < errors < 60
    other = new.assign(label=new.label.str.upper()).iloc[:, ::-1].rename(columns=str.upper)
    other.to_excel("new.xlsx", index=False)
    other.to_parquet("new.parquet")
    other.to_csv("new.csv", sep=";", decimal=",", encoding="utf-16")
    for name in ("new.xlsx", "new.parquet", "new.csv"):
        assert boundkit(f"certify {name} --model m.skops --json").json["risk"] == pytest.approx(
            exact_bound(errors, 300)
        )


@pytest.mark.parametrize("change", ["none", "shuffled", "part", "appended", "rounded"])
@pytest.mark.parametrize("split", ["", "--test other.csv"])
def test_training_rows_never_pass_for_unseen_ones(boundkit, change, split):
    # The labels are coin flips, so the true risk is one half, and the model fits its training rows perfectly.
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(260, 12))).add_prefix("x").assign(label=rng.integers(2, size=260))
    table = rows[:200]
    table.to_csv("data.csv", index=False)
    rows[200:].to_csv("other.csv", index=False)
    assert boundkit(f"certify data.csv --kernel rbf -C 1000 --save m.skops --json {split}").json["train_error"] == 0
    forms = {"shuffled": table[::-1], "part": table[:90], "appended": rows, "rounded": table.round(2)}
    forms.get(change, table).to_parquet("again.parquet")
    for flag in ("", "--held-out"):
        run = boundkit(f"certify again.parquet --model m.skops --json {flag}")
        assert run.refused("never seen") if run.code else run.json["risk"] > 0.5


def test_new_row_numbers_do_not_hide_copies(boundkit, draw):
    table = draw(100, noise=0.5)
    table.to_csv("data.csv")
    table.set_axis(range(100, 200)).to_csv("copy.csv")
    pd.concat([table, table], ignore_index=True).to_csv("twice.csv")
    assert boundkit("certify data.csv --test copy.csv --kernel rbf -C 1e5 --json").json["risk"] > 0.5
    assert boundkit("certify twice.csv").refused("oversampling")


def test_rows_that_all_repeat_need_the_users_word(boundkit, draw):
    for seed, n in enumerate((400, 100)):
        table = draw(n, seed)
        table.assign(**np.sign(table.iloc[:, :3])).to_csv(f"{seed}.csv", index=False)
    boundkit("certify 0.csv --degree 1 --save m.skops")
    assert boundkit("certify 1.csv --model m.skops").refused("--held-out")
    assert boundkit("certify 1.csv --model m.skops --held-out --json").json["risk"] < 0.5


@pytest.mark.parametrize("named", [True, False])
def test_a_plain_model_takes_the_data_as_its_training_rows(boundkit, draw, named):
    table, new = draw(150), draw(200, seed=1)
    X, X_new = (rows.iloc[:, :3] if named else rows.iloc[:, :3].to_numpy() for rows in (table, new))
    model = GridSearchCV(make_pipeline(StandardScaler(), SVC(kernel="linear")), {"svc__C": [1, 2]}).fit(X, table.label)
    skops.io.dump(model, "m.skops")
    table.to_csv("data.csv", index=False)
    (new.iloc[:, ::-1].rename(columns=str.upper) if named else new).to_csv("new.csv", index=False)
    result = boundkit("certify data.csv --model m.skops --json").json
    assert result["n_test"] == 0
    assert result["risk"] == pytest.approx(bk.certify(model, X, table.label).risk)
    expected = exact_bound((model.predict(X_new) != new.label).sum(), 200)
    assert boundkit("certify new.csv --model m.skops --held-out --json").json["risk"] == pytest.approx(expected)
    assert expected <= boundkit("certify data.csv --test new.csv --model m.skops --json").json["risk"] < 1.01 * expected
    assert boundkit("certify data.csv --model m.skops --held-out --json").json["risk"] == 1


def test_only_known_types_load(boundkit, draw):
    table = draw(80)
    table.to_csv("data.csv", index=False)
    X, y = table.iloc[:, :3], table.label
    forest = RandomForestClassifier(5, random_state=0).fit(X, y)
    skops.io.dump(forest, "forest.skops")
    skops.io.dump(FunctionTransformer(bk.load_model), "function.skops")
    Path("forest.pkl").write_bytes(pickle.dumps(forest))
    assert boundkit("certify data.csv --model function.skops").refused("model_files.load_model")
    assert boundkit("certify data.csv --model forest.pkl").refused("--allow-pickle")
    assert boundkit("certify data.csv --model data.csv --allow-pickle").refused("cannot be loaded")
    assert boundkit("certify data.csv --model forest.pkl --allow-pickle --json").json["risk"] == 1
    assert boundkit("certify data.csv --model forest.skops --trust sklearn.tree._tree.Tree --json").json["risk"] == 1
    for model in (bk.BetaSVC(), bk.PolynomialLossSVC(), bk.CertifiedClassifier(bk.HingeSVC())):
        skops.io.dump(model.fit(X, y), "own.skops")
        assert (bk.load_model("own.skops").predict(X) == model.predict(X)).all()


@pytest.mark.filterwarnings("ignore:X has feature names")
def test_a_degree_search_is_certified_whole_or_by_its_best_estimator(boundkit, draw):
    table, new = draw(80), draw(100, seed=1)
    new.to_csv("new.csv", index=False)
    search = bk.DegreeSearchCV(1, n_components=2).fit(table.iloc[:, :3], table.label)
    skops.io.dump(search.best_estimator_, "best.skops")
    Path("search.pkl").write_bytes(pickle.dumps(search))
    expected = exact_bound((search.predict(new.iloc[:, :3]) != new.label).sum(), 100)
    for model in ("best.skops", "search.pkl --allow-pickle"):
        assert boundkit(f"certify new.csv --held-out --json --model {model}").json["risk"] == pytest.approx(expected)


def test_a_record_of_a_later_format_is_refused(boundkit, draw):
    draw(60).to_csv("data.csv", index=False)
    boundkit("certify data.csv --degree 1 --save m.skops")
    model = bk.load_model("m.skops")
    model.boundkit_record_["format_version"] = 2
    skops.io.dump(model, "m.skops")
    assert boundkit("certify data.csv --model m.skops").refused("Upgrade")


def test_a_refitted_model_is_not_vouched_for_by_its_old_record(boundkit, draw):
    draw(60).to_csv("data.csv", index=False)
    boundkit("certify data.csv --kernel rbf -C 1e6 --save m.skops")
    coins = draw(80, seed=1, noise=0.5)
    coins.to_csv("coins.csv", index=False)
    skops.io.dump(bk.load_model("m.skops").fit(coins.iloc[:, :3], coins.label), "m.skops")
    assert boundkit("certify coins.csv --model m.skops --max-risk 0.5").code == 1


def test_an_edited_training_file_is_not_new(boundkit, draw):
    table = draw(100)
    table.to_csv("data.csv", index=False)
    boundkit("certify data.csv --degree 1 --save m.skops")
    table.assign(c=table.c + 1).to_csv("edited.csv", index=False)
    assert boundkit("certify edited.csv --model m.skops").refused("edited copy")


@pytest.mark.parametrize(("hard", "easy", "option"), [(0, 1, "--missing 0"), ("NA", "EU", "")])
def test_no_class_is_left_out_as_missing(boundkit, draw, hard, easy, option):
    table = draw(100).assign(label=[hard] * 40 + [easy] * 60)
    table.to_csv("data.csv", index=False)
    skops.io.dump(DummyClassifier().fit(table.iloc[:5, :3], [hard, *[easy] * 4]), "m.skops")
    result = boundkit(f"certify data.csv --model m.skops --held-out --json {option}").json
    assert result["risk"] == pytest.approx(exact_bound(40, 100))


@pytest.mark.parametrize("regression", [False, True])
def test_a_certified_estimator_counts_only_the_rows_that_it_held_out(boundkit, draw, regression):
    table = draw(100).eval("label = a * b") if regression else draw(100, noise=0.5)
    table.to_csv("data.csv", index=False)
    table[::-1].to_csv("reversed.csv", index=False)
    model = bk.CertifiedClassifier(bk.HingeSVC(1e4, kernel="rbf"))
    if regression:
        model = bk.CertifiedRegressor(bk.BetaSVR(), threshold=0.5)
    skops.io.dump(model.fit(table.iloc[:, :3], table.label), "m.skops")
    for flag in ("", "--held-out"):
        assert boundkit(f"certify data.csv --model m.skops --json {flag}").json["risk"] == model.certificate_.risk
    assert boundkit("certify reversed.csv --model m.skops --held-out --json").json["risk"] >= model.certificate_.risk


def test_advice_can_be_followed_in_a_terminal(boundkit, draw):
    table = draw(100)
    table.to_csv("data.csv")
    draw(100, seed=1).to_csv("new.csv")
    skops.io.dump(SVC(kernel="linear").fit(table.iloc[:, :3].to_numpy(), table.label), "m.skops")
    own, new, seen = (
        boundkit(f"certify {rows} --model m.skops").out for rows in ("data.csv", "new.csv", "data.csv --held-out")
    )
    assert own.startswith("With 95%")
    assert "--held-out" in new.splitlines()[0]
    assert not re.findall(r"(?m)\bX(?:_\w+)?\b|Certified\w+|\w+=True| $", own + new + seen)


def test_only_reports_and_models_are_replaced(boundkit, draw):
    for name in ("data.csv", "other.csv"):
        draw(50).to_csv(name, index=False)
    assert boundkit("certify data.csv --save other.csv").refused("would overwrite")
    assert boundkit("verify --report other.csv").refused("would overwrite")
    assert Path("other.csv").read_bytes() == Path("data.csv").read_bytes()


def test_the_gate(boundkit, draw):
    draw(100).to_csv("data.csv", index=False)
    risk = boundkit("certify data.csv --degree 1 --json").json["risk"]
    assert boundkit(f"certify data.csv --degree 1 --max-risk {risk}").code == 0
    failed = boundkit(f"certify data.csv --degree 1 --max-risk {risk - 1e-9} --json")
    assert (failed.code, failed.json["passed"]) == (1, False)
    assert boundkit("certify data.csv --max-risk 5").refused("0.05 or 5%")


def test_the_gate_needs_a_guarantee(boundkit, draw):
    table = draw(200)
    columns = ["a", "b", "c"]
    table[columns] = (table[columns] - table[columns].mean()) / table[columns].std(ddof=0)
    table.to_csv("all.csv", index=False)
    table[:120].to_csv("train.csv", index=False)
    table[120:].to_csv("test.csv", index=False)
    skops.io.dump(SVC().fit(table[columns][:120], table.label[:120]), "plain.skops")
    leaked = boundkit("certify train.csv --test test.csv --model plain.skops --max-risk 0.9 --json")
    assert (leaked.code, leaked.json["status"]) == (1, "conditional") and leaked.json["risk"] < 0.9
    # The command's own model standardises again on its training rows, which undoes the leak.
    assert boundkit("certify all.csv --degree 1 --max-risk 0.9").code == 0


def test_regression(boundkit, draw):
    table = draw(150).drop(columns="label").eval("price = 1000 * (a * b + c / 10)").drop(columns="c")
    table.to_csv("data.csv", index=False)
    assert boundkit("certify data.csv --target price").refused("--threshold")
    result = boundkit("certify data.csv -t price --threshold 200 --max-degree 2 --save m.skops --json").json
    model = bk.load_model("m.skops")
    unseen = table.iloc[held_out_rows(model)]
    assert result["settings"]["degree"] == 2
    assert result["risk"] == pytest.approx(exact_bound((abs(model.predict(unseen) - unseen.price) > 200).sum(), 45))
    assert boundkit("certify data.csv --model m.skops --json").json["risk"] == result["risk"]
    skops.io.dump(SVR().fit(table[["a", "b"]], table.price), "plain.skops")
    assert boundkit("certify data.csv -t price --model plain.skops --max-risk 0.5").refused("--threshold")


def test_unlabelled_rows(boundkit, draw):
    draw(300).to_csv("data.csv", index=False)
    draw(1000, seed=1).drop(columns="label").to_csv("more.csv", index=False)
    result = boundkit("certify data.csv --unlabeled more.csv --kernel linear --json").json
    assert (result["method"], result["n_samples"], result["n_unlabeled"]) == ("unlabeled_anchor", 300, 1000)
    assert 0.1 < result["risk"] < 0.4


def test_wide_libsvm_data(boundkit):
    X = sparse.random(300, 5000, density=0.002, random_state=0, format="lil")
    y = np.arange(300) % 3
    X[np.arange(300), y] = 5
    dump_svmlight_file(X[:200].tocsr(), y[:200], "train", zero_based=False)
    dump_svmlight_file(X[200:].tocsr(), y[200:], "new", zero_based=False)
    assert boundkit("certify train --save m.skops --json").json["settings"]["kernel"] == "linear"
    errors = (bk.load_model("m.skops").predict(X[200:]) != y[200:]).sum()
    assert errors < 10
    assert boundkit("certify new --model m.skops --json").json["risk"] == pytest.approx(exact_bound(errors, 100))


@pytest.mark.parametrize(
    "line", ["--model m --degree 2", "--held-out", "--test data.csv --holdout 0.2", "--threshold 1 -C 2"]
)
def test_options_that_would_do_nothing_are_refused(boundkit, line):
    run = boundkit(f"certify data.csv {line}")
    assert run.refused("no effect") or run.refused("is for classifiers")
