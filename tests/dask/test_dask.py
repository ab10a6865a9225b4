from pathlib import Path

import numpy as np
import pytest

import vtrs_fast as vf

dd = pytest.importorskip("dask.dataframe", reason="needs the dask extra")
distributed = pytest.importorskip("distributed", reason="needs the dask extra")

import pandas as pd  # noqa: E402
import pyarrow as pa  # noqa: E402
import pyarrow.parquet as pq  # noqa: E402

from vtrs_fast.dask import locate, track  # noqa: E402

FIELDS = list(vf.Fix._fields)


@pytest.fixture(scope="module")
def survey():
    return vf.simulate(places_per_floor=40, scans_per_place=3, labels=True)


@pytest.fixture(scope="module")
def locator(survey):
    return vf.fit(survey, "wknn").warmup()


@pytest.fixture(scope="module")
def log(survey):
    """600 scans, of which rows 100 to 299 hear nothing."""
    visit = vf.simulate(places_per_floor=100, scans_per_place=3, visit=1)
    readings = pd.DataFrame(visit.rss.copy(), columns=visit.aps)
    readings.iloc[100:300] = np.nan
    times = pd.date_range("2024-05-01", periods=600, freq="s", tz="UTC")
    return readings.assign(badge=np.arange(600) + 2**60, seen=times)


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            # Without an address, the scheduler takes port 8787, and warns if that is in use.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def located(locator, frame, **options):
    return locate(locator, dd.from_pandas(frame, npartitions=6), **options).compute(
        scheduler="sync"
    )


@pytest.mark.slow
def test_a_cluster_gives_the_local_answers(client, locator, log, tmp_path):
    dd.from_pandas(log, npartitions=6).to_parquet(tmp_path / "log")
    fixes = locate(locator, tmp_path / "log")
    assert fixes.npartitions == 6
    expected = pd.concat([log[["badge", "seen"]], locator.locate_many(log).to_frame()], axis=1)
    pd.testing.assert_frame_equal(fixes.compute(scheduler=client), expected)
    fixes.to_parquet(tmp_path / "fixes", compute_kwargs={"scheduler": client})
    written = pd.read_parquet(tmp_path / "fixes").reset_index(drop=True)
    pd.testing.assert_frame_equal(written, expected)


@pytest.mark.slow
def test_the_model_reaches_each_worker_once(client, locator, log):
    def count_arrivals():
        from vtrs_fast import Locator

        def counting(self, model, original=Locator.__init__):
            Locator.arrivals += 1
            original(self, model)

        Locator.arrivals, Locator.__init__ = 0, counting

    def arrivals():
        from vtrs_fast import Locator

        return Locator.arrivals

    client.amm.stop()  # it may drop a copy that a later task needs
    client.run(count_arrivals)
    fixes = locate(locator, dd.from_pandas(log, npartitions=20))
    assert len(fixes.compute(scheduler=client)) == 600
    assert max(client.run(arrivals).values()) == 1


@pytest.mark.slow
def test_compare_on_a_cluster_gives_the_local_reports(client, survey):
    def tasks_run():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    methods, before = ["graded", "knn", "wknn"], tasks_run()
    local, remote = (vf.compare(survey, methods=methods, executor=each) for each in (None, client))
    assert tasks_run() >= before + len(methods)
    for method in methods:
        assert remote.reports[method].to_dict() == local.reports[method].to_dict()


@pytest.mark.parametrize("lacking", [(), ("xy",), ("label", "floor", "building")])
def test_every_partition_has_the_promised_types(survey, log, lacking):
    locator = vf.fit(survey.replace(**dict.fromkeys(lacking)), "knn")
    scans = dd.from_pandas(log, npartitions=6)
    fixes = locate(locator, scans[scans.badge < 2**60 + 500])
    parts = [part.compute(scheduler="sync") for part in fixes.partitions]
    assert set(parts[1].status) == {"no_known_ap"}
    assert parts[1].drop(columns=["badge", "seen", "status", "unknown_aps"]).isna().all(axis=None)
    assert parts[5].empty
    for part in parts:
        pd.testing.assert_series_equal(part.dtypes, fixes.dtypes)


def test_columns_match_by_name(locator, log):
    respelt = log.rename(columns={ap: ap.upper().replace(":", "-") for ap in locator.aps})
    respelt = respelt[[*respelt.columns[-3::-1], "badge", "seen"]]
    pd.testing.assert_frame_equal(located(locator, respelt), located(locator, log))


@pytest.mark.parametrize("pattern", ["", "*/*.parquet"])
def test_files_may_differ_in_their_aps(locator, log, tmp_path, pattern):
    aps, heard = list(locator.aps), log[300:].drop(columns="seen")
    days = [heard[:100].drop(columns=aps[8:]), heard[100:200], heard[200:].drop(columns=aps[:5])]
    for day, scans in zip((8, 9, 10), days, strict=True):
        (tmp_path / f"day={day}").mkdir()
        table = pa.Table.from_pandas(scans.convert_dtypes(), preserve_index=False)
        pq.write_table(table.replace_schema_metadata(), tmp_path / f"day={day}" / "scans.parquet")
    (tmp_path / "notes.txt").write_text("no scans")
    fixes = locate(locator, tmp_path / pattern).compute(scheduler="sync")
    np.testing.assert_array_equal(fixes.x, locator.locate_many(pd.concat(days)).xy[:, 0])
    assert fixes.badge.tolist() == heard.badge.tolist()
    assert fixes.day.tolist() == [8] * 100 + [9] * 100 + [10] * 100


def test_an_unknown_mac_is_counted_and_not_carried(locator, log):
    fixes = located(locator, log.assign(**{"0a:0b:0c:0d:0e:0f": -70.0}))
    assert list(fixes) == ["badge", "seen", *FIELDS]
    assert (fixes.unknown_aps == located(locator, log).unknown_aps + 1).all()


def test_a_column_named_like_a_field_survives(locator, log):
    fixes = located(locator, log.assign(floor=7, x=1.5, input_x="kept"))
    assert fixes.iloc[0][["input_floor", "input_input_x", "input_x"]].tolist() == [7, 1.5, "kept"]
    pd.testing.assert_frame_equal(fixes[FIELDS], located(locator, log, keep=[]))


def test_a_repeating_index_and_chosen_columns_are_kept(locator, log):
    fixes = located(locator, log.set_axis(np.arange(600) // 4), keep="badge")
    assert list(fixes) == ["badge", *FIELDS]
    assert fixes.index.tolist() == list(np.arange(600) // 4)
    np.testing.assert_array_equal(fixes.x, locator.locate_many(log).xy[:, 0])


def test_mistakes_are_refused_before_any_work(locator, log):
    scans = dd.from_pandas(log, npartitions=2)
    with pytest.raises(vf.InputError, match="share no AP"):
        locate(locator, scans[["badge", "seen"]])
    with pytest.raises(vf.InputError, match="no column 'user'"):
        locate(locator, scans, keep=["user"])
    with pytest.raises(TypeError, match="locate_many"):
        locate(locator, log)
    with pytest.raises(TypeError, match="Locator"):
        locate(Path("site.vtrs"), scans)


def test_a_jobs_hidden_folders_are_no_data(tmp_path):
    survey = vf.simulate(floors=1)
    frame = pd.DataFrame(survey.rss[:3], columns=survey.aps)
    for folder in ("", "_temporary", ".ipynb_checkpoints"):
        (tmp_path / "_log" / folder).mkdir(parents=True, exist_ok=True)
        frame.to_parquet(tmp_path / "_log" / folder / "a.parquet")
    assert len(locate(vf.fit(survey, "knn"), tmp_path / "_log").compute(scheduler="sync")) == 3


@pytest.mark.parametrize("value", [-100, 0])
def test_filled_partitions_get_the_fixes_of_marked_ones(locator, log, value):
    filled = dd.from_pandas(log.fillna(value), npartitions=50)
    expected = locate(locator, dd.from_pandas(log, npartitions=1)).compute(scheduler="sync")
    pd.testing.assert_frame_equal(locate(locator, filled).compute(scheduler="sync"), expected)


@pytest.mark.parametrize("partitions", [1, 8])
def test_a_name_that_two_people_share_does_not_fail_the_job(partitions):
    locator = vf.fit(vf.simulate(walks_per_floor=15))
    walks = vf.simulate(walks_per_floor=3, visit=1).fresh()
    person = np.arange(len(walks)) // 30
    is_shared = np.isin(person, [0, 3])
    log = pd.DataFrame(walks.rss, columns=walks.aps).assign(
        device=np.where(is_shared, 0, person), time=np.arange(len(walks)) % 30 * 2 + person / 10
    )
    with pytest.warns(vf.SurveyWarning, match="several places at once"):
        tracks = track(locator, dd.from_pandas(log, partitions)).compute(scheduler="sync")
    x = tracks.sort_index().x.to_numpy()
    np.testing.assert_array_equal(x[is_shared], locator.locate_many(walks[is_shared]).xy[:, 0])
    others = log[~is_shared]
    expected = locator.track(walks[~is_shared], device=others.device, time=others.time)
    np.testing.assert_array_equal(x[~is_shared], expected.xy[:, 0])


def test_a_column_named_like_an_age_is_kept_in_a_track(locator, log):
    scans = log[:4].assign(badge="a", **{"age of wearer": 41})
    fixes = track(locator, dd.from_pandas(scans, npartitions=1), device="badge", time="seen")
    assert fixes.compute()["age of wearer"].tolist() == [41] * 4
