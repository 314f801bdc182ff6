import numpy as np
import pytest

from e2sim.agent.measurements import MEASUREMENTS
from ric.sdk import NO_CELL, Handover, PerId
from ric.sdk.reports import REPORTS
from riclab import Testbed


@pytest.fixture(scope="module")
def ues():
    with Testbed("hex", settings={"ues.count": 20}) as bed:
        bed.step(ms=100)
        return bed.ues


@pytest.mark.parametrize("table", REPORTS)
def test_every_measurement_has_a_typed_attribute(table):
    assert {column.measurement for column in REPORTS[table].typed.values()} == {"id", *MEASUREMENTS[table]}


def test_a_column_goes_by_attribute_and_by_standard_name_in_the_standards_unit(ues):
    assert ues.goodput_mbps.any()
    assert ues["DRB.UEThpDl"] == pytest.approx(1000 * ues.goodput_mbps)
    assert ues["goodput_mbps"] is ues.goodput_mbps


def test_neighbours_are_the_eight_strongest_in_order(ues):
    assert ues.neighbour_cell.shape == ues.neighbour_rsrp_dbm.shape == (20, 8)
    assert (np.diff(ues.neighbour_rsrp_dbm) <= 0).all()
    assert all(len({row.serving_cell, *row.neighbour_cell}) == 9 for row in ues.rows())


def test_a_part_of_a_report_keeps_its_rows_and_its_cells(ues):
    mask = ues.rsrp_dbm > np.median(ues.rsrp_dbm)
    part, ids = ues[mask], ues.id[mask]
    mask[:] = False
    assert (part.id.tolist(), len(part), part.time_ms, part.cells) == (ids.tolist(), 10, 100, ues.cells)


def test_arrays_are_read_only(ues):
    for values in (ues.rsrp_dbm, ues.goodput_mbps, ues[:3].rsrp_dbm, ues.cells.at(ues.serving_cell).load_pct):
        with pytest.raises(ValueError, match="read-only"):
            values[0] = 0


def test_cells_are_looked_up_by_id_and_a_row_number_fails(ues):
    cells = ues.cells
    found = cells.at([[cells.id[3], NO_CELL]])
    np.testing.assert_array_equal(found.load_pct, [[cells.load_pct[3], np.nan]])
    assert np.isnan(cells[:2].at(cells.id[3]).load_pct)
    with pytest.raises(KeyError, match="no row has the id 3"):
        cells.at([3])


def test_rows_hold_plain_values_and_polars_the_same_columns(ues):
    row = next(ues.rows())
    assert [type(value) for value in (row.id, row.rsrp_dbm, row["in_handover"])] == [int, float, bool]
    assert ues.to_polars()["goodput_mbps"].to_list() == ues.goodput_mbps.tolist()


def test_a_misspelt_column_names_the_nearest(ues):
    with pytest.raises(KeyError, match="Did you mean 'rsrp_dbm'"):
        ues["rsrp_db"]
    with pytest.raises(AttributeError, match="Did you mean 'rsrp_dbm'"):
        _ = ues.rsrp_db


@pytest.mark.parametrize(("count", "cells"), [(0, 3), (3, 1)])
def test_no_ues_and_no_neighbours_keep_the_shapes(count, cells):
    with Testbed("derric", ["cpu-forecast"], settings={"ues.count": count, "cells.count": cells}) as bed:
        result = bed.run(seconds=1)
        assert bed.ues.neighbour_cell.shape == (count, 8)
        assert (bed.ues.neighbour_cell == NO_CELL).all()
    assert (result.kpis["outage_pct"] is None) == (count == 0)


def test_state_follows_ids_as_they_come_and_go():
    state = PerId(0)
    state.align(np.array([5, 9, 7]))[:] = [50, 90, 70]
    state.put(np.array([9, 4]), [91, 40])
    assert state.align(np.array([7, 4, 9])).tolist() == [70, 0, 91]
    assert state.align(np.array([5])).tolist() == [0]


def test_a_control_spreads_single_values_and_copies_its_arrays():
    ids = np.array([1, 2])
    control = Handover(ue=ids, target_cell=7)
    ids[0] = 9
    assert {name: values.tolist() for name, values in control.columns.items()} == {"ue": [1, 2], "target_cell": [7, 7]}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"ue": [1, 2], "target_cell": [1]}, "of one length"),
        ({"ue": [1], "target_cell": [[1, 2]]}, r"target_cell has shape \(1, 2\)"),
        ({"ue": "a", "target_cell": 1}, "must hold numbers"),
        ({"ue": [1, 2, 3], "target_cell": 1, "reason": ["a", "b"]}, "3 rows and 2 reasons"),
    ],
)
def test_a_misshapen_control_fails_where_it_is_made(columns, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Handover(**columns)
