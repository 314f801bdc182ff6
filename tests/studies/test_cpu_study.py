import numpy as np
import polars as pl
import pytest

from riclab import InputError
from riclab.studies.cpu.samples import from_csv
from tests.support import riclab, run

NAMES = ("mcs_dl", "mcs_ul", "dl_kbps", "ul_kbps", "cpu")


def measurements(rows=1500, stations=2):
    rng, columns = np.random.default_rng(1), {"cpu_set": ["0-3"] * rows}
    for station in range(1, stations + 1):
        values = [*rng.integers(0, 27, (2, rows)), *rng.integers(1, 20_000, (2, rows))]
        values.append((0.5 + values[3] / 50_000 + rng.normal(0, 0.01, rows)).round(4))
        columns |= {f"{name}_{station}": column for name, column in zip(NAMES, values, strict=True)}
    return pl.DataFrame(columns | {"explode": np.arange(rows) % 10 == 0}).cast({"explode": int})


def split_of(tmp_path, table):
    (tmp_path / "data.csv").write_text(table if isinstance(table, str) else table.write_csv(), encoding="utf-8")
    return from_csv(tmp_path / "data.csv")


def test_a_row_is_on_one_side_only_and_what_is_left_out_is_counted(tmp_path):
    table = measurements(stations=3).with_columns(mcs_dl_1=0, mcs_dl_2=0, mcs_dl_3=0)
    table = table.with_columns(pl.int_range(pl.len()).pow(2).alias(f"dl_kbps_{i}") for i in (1, 2, 3))  # Tags each row.
    table[1, "cpu_2"] = None
    data = split_of(tmp_path, table)
    sides = [set(part[:, 2].round()) for part in (np.concatenate(data.clients), data.calibration, data.test)]
    assert sum(map(len, sides)) == len(set.union(*sides)) > 1300
    assert "1,500 rows of 3 vBSs. Left out: 150 rows marked explode" in data.note
    assert "and 1 samples with an empty value" in data.note


def test_the_csv_as_a_spreadsheet_saves_it_gives_the_same_split(tmp_path):
    table = measurements()
    saved = table.reverse().cast({"explode": bool}).write_csv(separator=";").upper().replace(".", ",")
    clean, other = split_of(tmp_path, table), split_of(tmp_path, "\ufeffMy data\n" + saved.replace("\n", "\r\n;;\r\n"))
    for part in ("clients", "calibration", "test"):
        np.testing.assert_array_equal(getattr(other, part), getattr(clean, part))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (measurements().drop("cpu_1"), "lacks the column cpu_1"),
        (measurements().drop("ul_kbps_2"), "lacks the column ul_kbps_2"),
        (measurements(rows=100), "too few rows: 90 usable ones give 180 samples"),
        (measurements().with_columns(pl.col("cpu_2") * 100), "line 3: cpu_2 is .* 1 is a full quota"),
    ],
)
def test_bad_data_gets_a_clear_message(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        split_of(tmp_path, table)


@pytest.mark.slow
@pytest.mark.parametrize("with_data", [False, True])
def test_the_quick_study_has_a_row_for_each_model(torch, tmp_path, with_data):
    measurements().write_csv(tmp_path / "data.csv")
    data = ["--data", tmp_path / "data.csv"] * with_data
    assert "six times less over-provisioning" in riclab("reproduce", "cpu", "--quick", *data, "--out", tmp_path).stdout
    results = {row.pop("model"): row for row in pl.read_csv(tmp_path / "results.csv").to_dicts()}
    assert {"flmr", "flmr+margin", "deepcog", "deepcog tuned", "central", "peak"} <= set(results)
    assert list(results["flmr"]) == ["mae", "satisfaction", "over", "under", "violation_pct"]
    assert results["flmr+margin"]["violation_pct"] < 5 < results["flmr"]["violation_pct"]


@pytest.mark.slow
def test_training_writes_weights_that_the_xapp_loads(torch, tmp_path):
    riclab("train", "cpu", "--out", tmp_path / "w", "--rounds", 2, "--stations", 3, "--samples", 20)
    assert (
        run("vran", [f"cpu-forecast,weights={tmp_path / 'w'}"], 0.4).digest != run("vran", ["cpu-forecast"], 0.4).digest
    )
