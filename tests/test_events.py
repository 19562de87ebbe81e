"""The latent variables with the user's columns, and as BIDS files. All data are simulated."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

import zoo

FIXED = {"inverse_temperature": 3}
RUNS = {"task": "bandit", "run": "session", "duration": 0}


@pytest.fixture(scope="module")
def data():
    table = zoo.datasets.load("valence_feedback").query("participant <= 2 and session <= 2")
    jitter = np.random.default_rng(1).uniform(0, 2, len(table))
    table = table.assign(onset=6.0 * table["trial"] + jitter, note="", value_1=7)
    table["shown_ms"] = 1000 * (table["onset"] + table["rt"])
    table["onset_ms"] = 1000 * table["onset"]
    table.loc[table.index[5], ["choice", "rt", "outcome", "outcome_unchosen", "shown_ms"]] = np.nan
    return table.sample(frac=1, random_state=1)


def fitted(table):
    return zoo.fit("td", table, method="map", fixed=FIXED, starts=3, seed=1)


@pytest.fixture(scope="module")
def fit(data):
    return fitted(data)


def read(path):
    return pd.read_csv(path, sep="\t", na_values=["n/a"], keep_default_na=False)


def test_kept_columns_follow_their_rows_and_hide_no_quantity(fit, data):
    plain, kept = zoo.latents(fit), zoo.latents(fit, keep=["onset", "value_1", "trial"])
    assert kept["onset"].equals(data["onset"]) and (kept["value_1_data"] == 7).all()
    assert kept.drop(columns=["onset", "value_1_data"]).equals(plain)
    assert set(zoo.latents(fit, keep=True)) > {*data, *plain, "value_1_data"}
    with pytest.raises(zoo.DataError, match="'colour' is missing"):
        zoo.latents(fit, keep="colour")


def test_each_run_has_its_own_trials_in_order_with_their_prediction_errors(fit, data, tmp_path):
    paths = zoo.write_events(fit, tmp_path / "new", **RUNS | {"duration": "rt"}, keep="note")
    assert [path.relative_to(tmp_path / "new").as_posix() for path in paths] == [
        f"sub-{person}/func/sub-{person}_task-bandit_run-{run}_events.tsv"
        for person in (1, 2)
        for run in (1, 2)
    ]
    runs = data.sort_values("trial").groupby(["participant", "session"])
    for path, ((person, _), trials) in zip(paths, runs, strict=True):
        events, alpha = read(path), zoo.estimates(fit).loc[person, "alpha"]
        values, errors = {}, []
        for row in trials.itertuples():
            before = values.get((row.context, row.choice), 0)
            errors.append(row.outcome - before)
            values[row.context, row.choice] = before + alpha * errors[-1]
        assert list(events)[:2] == ["onset", "duration"]
        np.testing.assert_allclose(events[["onset", "duration"]], trials[["onset", "rt"]])
        np.testing.assert_allclose(events["prediction_error"], errors, atol=1e-9)
        cells = list(csv.reader(path.read_text().splitlines(), delimiter="\t"))
        assert all(cell not in ("", "nan") for row in cells for cell in row)
        sidecar = json.loads(path.with_suffix(".json").read_text())
        assert list(sidecar) == cells[0] and sidecar["onset"]["Units"] == "s"
        assert "Estimate of prediction_error" in sidecar["prediction_error"]["Description"]


def test_several_events_in_milliseconds_and_those_that_never_happened(fit, data, tmp_path):
    missed = data["shown_ms"].isna().sum()
    with pytest.warns(zoo.DataWarning, match=f"'shown_ms' is empty on {missed} trial"):
        paths = zoo.write_events(
            fit,
            tmp_path,
            task="bandit",
            session="session",
            onset={"cue": "onset_ms", "outcome": "shown_ms"},
            duration={"cue": "rt", "outcome": 1.5},
            time_unit="ms",
            subjects="{:02d}".format,
        )
    assert paths[1] == tmp_path / "sub-01/ses-2/func/sub-01_ses-2_task-bandit_events.tsv"
    assert all(read(path)["onset"].is_monotonic_increasing for path in paths)
    events = pd.concat(map(read, paths)).merge(
        data, on=["participant", "session", "trial"], suffixes=("", "_given")
    )
    cues, outcomes = (events[events["trial_type"] == each] for each in ("cue", "outcome"))
    assert (len(cues), len(outcomes)) == (len(data), len(data) - missed)
    np.testing.assert_allclose(cues[["onset", "duration"]], cues[["onset_given", "rt"]])
    np.testing.assert_allclose(outcomes["onset"], outcomes["onset_given"] + outcomes["rt"])
    assert (outcomes["duration"] == 1.5).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"run": None}, "several runs"),
        ({"run": "valence"}, "numbers the runs"),
        ({"task": None}, "`task` is"),
        ({"task": "../up"}, "`task` is"),
        ({"onset": "onset_ms"}, "time_unit='ms'"),
        ({"time_unit": "ms"}, "time_unit='s'"),
        ({"time_unit": "min"}, "'s' or 'ms'"),
        ({"duration": "onset_ms"}, "makes events last"),
        ({"duration": "outcome"}, "is negative"),
        ({"duration": -1}, "seconds from 0"),
        ({"duration": "duration"}, "'duration' is missing"),
        ({"duration": {"cue": 0}}, "the same events"),
        ({"subjects": {1: "a"}}, "no label"),
        ({"subjects": {1: "a", 2: "sub-A"}}, "would share"),
        ({"subjects": {1: "a", 2: "b/../../c"}}, "no BIDS label"),
        ({"subjects": {1: "a", 2: "b\n"}}, "no BIDS label"),
    ],
)
def test_a_mistake_writes_nothing(fit, tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        zoo.write_events(fit, tmp_path / "events", **RUNS | options)
    assert not list(tmp_path.iterdir())


def test_no_file_is_replaced_unasked_or_through_a_link(fit, tmp_path):
    folder, elsewhere = tmp_path / "events", tmp_path / "elsewhere"
    theirs = folder / "sub-2/func/sub-2_task-bandit_run-2_events.json"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("{}")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        zoo.write_events(fit, folder, **RUNS)
    assert theirs.read_text() == "{}" and not list(folder.rglob("*.tsv"))
    elsewhere.mkdir()
    (folder / "sub-1").symlink_to(elsewhere)
    with pytest.raises(PermissionError, match="link"):
        zoo.write_events(fit, folder, **RUNS, overwrite=True)
    assert not list(elsewhere.iterdir())
    (folder / "sub-1").unlink()
    zoo.write_events(fit, folder, **RUNS, overwrite=True)
    assert "onset" in theirs.read_text()


def test_trials_from_bids_files_keep_their_names(data, tmp_path):
    names = [f"sub-07_ses-pre_task-bets_acq-fast_run-0{run}_events.tsv" for run in (1, 2)]
    for name, (_, own) in zip(
        names, data.query("participant == 1").groupby("session"), strict=True
    ):
        own = own[["onset", "session", "context", "trial", "choice", "outcome"]]
        own = own.assign(duration=2, onset=own["onset"] + 1000)
        own.to_csv(tmp_path / name, sep="\t", index=False, na_rep="n/a")
    fit = fitted(zoo.read(tmp_path))
    with pytest.warns(zoo.DataWarning, match="first volume"):
        paths = zoo.write_events(fit, tmp_path / "events", keep=True)
    assert paths == [tmp_path / "events/sub-07/ses-pre/func" / name for name in names]
    assert "onset_data" not in read(paths[0])
