"""Where everything is and how it fares, as tables to draw from. Only the Lab may tell this."""

import math

import numpy as np

from e2proto import tables
from e2proto.arrays import Ids, Values
from e2proto.outage import NO_OUTAGE
from e2proto.v1 import lab_pb2 as lab
from e2proto.v1.table_pb2 import Table
from e2sim.radio.cells import Cells
from e2sim.radio.gainmap import GainMap
from e2sim.ran.network import Network

_GRID_POINTS = 160  # Along a side, at most.


def ues(network: Network, indoor_ids: Ids) -> Table:
    step = network.latest
    causes = network.outage_causes()
    return tables.encode(
        {
            "id": network.ues.id,
            "x_m": step.signals.position.real,
            "y_m": step.signals.position.imag,
            "cell": network.serving_ids(),
            "outage": causes != NO_OUTAGE,
            "outage_cause": causes,
            "indoors": np.isin(network.ues.id, indoor_ids),
        }
    )


def cells(network: Network) -> Table:
    cells = network.cells
    transport = network.transport
    used_prbs = np.bincount(network.ues.cell, network.latest.allocation.prbs, len(cells))
    return tables.encode(
        {
            "id": cells.id,
            "x_m": cells.position.real,
            "y_m": cells.position.imag,
            "height_m": cells.height_m,
            "azimuth_deg": cells.azimuth_deg,
            "tilt_deg": cells.tilt_deg,
            "frequency_ghz": cells.frequency_ghz,
            "prbs": cells.prbs,
            "power_dbm": cells.tx_power_dbm,
            "energy_class": cells.energy_class,
            "node": cells.node_ids[cells.node],
            "load_pct": 100 * used_prbs / cells.prbs,
            "on_air": network.availability.on_air,
            "failed": network.availability.failed,
            "domain": transport.domain,
            "orchestrator": cells.node_ids[transport.orchestrator],
            "site": cells.node_ids[transport.placement.host],
            "site_latency_ms": transport.placement.latency_ms,
        }
    )


def world(network: Network, area: GainMap | None) -> lab.GetWorldResponse:
    response = lab.GetWorldResponse()
    node_ids = network.cells.node_ids
    links_ms = network.transport.links_ms
    starts, ends = np.nonzero(np.triu(np.isfinite(links_ms), 1))
    links = {"from": node_ids[starts], "to": node_ids[ends], "latency_ms": links_ms[starts, ends]}
    tables.encode(links, response.tables["links"])
    if area:
        response.width_m = area.corner.real
        response.height_m = area.corner.imag
        corners = np.concatenate([np.empty(0, complex), *area.buildings])
        building = np.repeat(np.arange(len(area.buildings)), [len(outline) for outline in area.buildings])
        tables.encode({"building": building, "x_m": corners.real, "y_m": corners.imag}, response.tables["corners"])
        stride = math.ceil(max(area.outdoors.shape) / _GRID_POINTS)
        gain_db = area.gain_db[::stride, ::stride]
        tables.encode({"gain_db": gain_db.max(axis=2)}, response.tables["coverage"])
        tables.encode(_best_rsrp(network.cells, gain_db), response.tables["best_rsrp"])
    return response


def _best_rsrp(cells: Cells, gain_db: Values) -> dict[str, Values]:
    """From gains as (rows, columns, cells): the grid's rows for one band, and then those for the next."""
    rsrp_dbm = gain_db + cells.element_dbm + (cells.tx_power_dbm - cells.built_power_dbm)
    bands_ghz = np.unique(cells.frequency_ghz)
    grids = [rsrp_dbm[..., cells.frequency_ghz == band_ghz].max(axis=2) for band_ghz in bands_ghz]
    return {"frequency_ghz": bands_ghz.repeat(len(gain_db)), "rsrp_dbm": np.concatenate(grids)}
