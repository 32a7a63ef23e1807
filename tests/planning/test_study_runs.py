import joblib
import pytest
from threadpoolctl import threadpool_info

import boundkit as bk
from boundkit.planning import hinge_runs


@pytest.fixture
def plan(disc):
    return lambda seed=0, **options: bk.plan_degree(*disc(120, seed), **{"max_degree": 2, "C": 1, **options})


@pytest.fixture
def watch(monkeypatch):
    """Calls a function before each solve."""
    solve = hinge_runs.solve_in

    def install(before):
        def watched(space, *arguments):
            before(space)
            return solve(space, *arguments)

        monkeypatch.setattr(hinge_runs, "solve_in", watched)

    return install


def test_workers_change_nothing(plan):
    assert plan(n_jobs=2).to_dict() == plan().to_dict()


def test_a_dask_cluster_changes_nothing(plan):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        with joblib.parallel_config(backend="dask"):
            remote = plan(n_jobs=-1)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    assert remote.to_dict() == plan().to_dict()


def test_solves_use_one_thread(plan, watch):
    threads = []
    watch(lambda space: threads or threads.extend(pool["num_threads"] for pool in threadpool_info()))
    plan()
    assert set(threads) == {1}


def test_an_interrupted_study_resumes(plan, watch, tmp_path):
    expected, solves = plan(), []

    def interrupt(space):
        if len(solves) == 25:
            raise KeyboardInterrupt
        solves.append(space)

    watch(interrupt)
    with pytest.raises(KeyboardInterrupt):
        plan(cache=tmp_path)
    watch(solves.append)
    assert plan(cache=tmp_path).to_dict() == expected.to_dict()
    assert expected.n_solves <= len(solves) <= expected.n_solves + 2
    solves.clear()
    next(tmp_path.iterdir()).write_bytes(b"PK\x03\x04 cut short")
    assert plan(cache=tmp_path).to_dict() == expected.to_dict()
    assert 1 <= len(solves) <= 2


def test_no_damage_to_the_cache_reaches_the_plan(plan, tmp_path):
    expected = plan(cache=tmp_path).to_dict()
    emptied, swapped, *others = sorted(tmp_path.iterdir())
    swapped.write_bytes(emptied.read_bytes())
    emptied.write_bytes(b"")
    for position, path in enumerate(others):
        content = bytearray(path.read_bytes())
        content[-1 - 7 * position] ^= 1
        path.write_bytes(content)
    assert plan(cache=tmp_path).to_dict() == expected


@pytest.mark.parametrize("change", [{"seed": 1}, {"C": 2}, {"random_state": 1}, {"n_components": 1}], ids=str)
def test_the_cache_is_keyed_by_data_and_settings(plan, tmp_path, change):
    first = plan(cache=tmp_path).to_dict()
    assert first != plan(cache=tmp_path, **change).to_dict() == plan(**change).to_dict()


def test_a_failed_solve_loses_only_its_cell(plan, watch):
    expected = plan()

    def fail(space):
        if space.kernel.degree == 2 and space.n_points == 48:
            raise MemoryError("no room")

    watch(fail)
    damaged = plan()
    assert {(f.degree, f.size, f.reason) for f in damaged.failures} == {(2, 48, "MemoryError: no room")}
    assert damaged.curves[0].validation_error == expected.curves[0].validation_error
    assert damaged.curves[1].sizes == (24, 96)
    assert any("no room" in note for note in damaged.notes())


def test_progress_goes_to_standard_error(plan, capsys):
    plan()
    assert capsys.readouterr() == ("", "")
    plan(progress=True)
    output = capsys.readouterr()
    assert "Solving" in output.err
    assert not output.out
