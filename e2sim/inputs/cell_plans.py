"""Makes cells from a grid or a list, with the scenario's values for all that these leave out."""

from collections.abc import Sequence
from typing import NamedTuple

from e2proto.arrays import Ids, Positions
from e2proto.errors import InputError, listing, unknown
from e2sim.radio import layout
from e2sim.radio.cells import Carrier, Cell
from e2sim.scenario.cells import EnergyClass, ListedCell, NamedCarrier
from e2sim.scenario.limits import check_size
from e2sim.scenario.settings import Scenario

_THERMAL_NOISE_DBM_PER_HZ = -174


class _SmallCell(NamedTuple):
    height_m: float
    tx_power_dbm: float


# The powers are those of EARTH's two transceivers together.
_SMALL_CELLS: dict[EnergyClass, _SmallCell] = {"micro": _SmallCell(10, 41), "pico": _SmallCell(6, 24)}


def alike(scenario: Scenario, ids: Ids, positions: Positions) -> list[Cell]:
    """Omnidirectional cells on one carrier, each with a node of its own."""
    carrier = _only_carrier(scenario)
    return [
        Cell(
            id=cell_id,
            position=position,
            height_m=scenario.cells.height_m,
            carrier=carrier,
            prbs=carrier.prbs,
            tx_power_dbm=scenario.cells.tx_power_dbm,
            site=cell_id,
            node=cell_id,
        )
        for cell_id, position in zip(ids.tolist(), positions.tolist(), strict=True)
    ]


def on_sites(scenario: Scenario, sites: Positions) -> list[Cell]:
    """Each site is one node, with every sector on every carrier."""
    settings = scenario.cells
    carriers = _carriers(scenario)
    count = len(sites) * len(carriers) * settings.sectors
    check_size("the network", 0, count)
    ids = iter(layout.cell_ids(count).tolist())
    return [
        Cell(
            id=next(ids),
            position=position,
            height_m=settings.height_m,
            carrier=carrier,
            prbs=carrier.prbs,
            tx_power_dbm=settings.tx_power_dbm,
            site=site,
            node=site,
            azimuth_deg=azimuth_deg,
            tilt_deg=None if azimuth_deg is None else settings.tilt_deg,
        )
        for site, position in enumerate(sites.tolist())
        for carrier in carriers
        for azimuth_deg in layout.azimuths_deg(settings.sectors)
    ]


def as_listed(
    scenario: Scenario, listed: Sequence[ListedCell], labels: Sequence[str], positions: Positions
) -> list[Cell]:
    """In the list's order. Cells that name no node share that of their site."""
    usual_ids = layout.cell_ids(len(listed)).tolist()
    carriers = _carriers(scenario)
    cells = []
    for entry, label, position, usual_id in zip(listed, labels, positions.tolist(), usual_ids, strict=True):
        carrier = _carrier_of(scenario, carriers, entry, label)
        usual = _SMALL_CELLS.get(entry.energy_class, scenario.cells)
        is_sector = entry.azimuth_deg is not None
        cells.append(
            Cell(
                id=usual_id if entry.id is None else entry.id,
                position=position,
                height_m=entry.height_m or usual.height_m,
                carrier=carrier,
                prbs=entry.prbs or carrier.prbs,
                tx_power_dbm=_given(entry.tx_power_dbm, usual.tx_power_dbm),
                site=position,
                node=tuple(entry.node.casefold().split()) if entry.node else position,
                azimuth_deg=None if entry.azimuth_deg is None else entry.azimuth_deg % 360,
                tilt_deg=_given(entry.tilt_deg, scenario.cells.tilt_deg) if is_sector else None,
                energy_class=entry.energy_class,
            )
        )
    return cells


def _carrier_of(scenario: Scenario, carriers: list[Carrier], entry: ListedCell, label: str) -> Carrier:
    names = [each.name for each in scenario.carriers]
    by_name = {name.lower(): carrier for name, carrier in zip(names, carriers, strict=False)}
    frequency_ghz = entry.frequency_ghz
    if entry.carrier is not None and (names or frequency_ghz is None):
        if not names:
            raise InputError(f"{label}: unknown carrier '{entry.carrier}': name it under the scenario's `carriers`")
        carrier = by_name.get(entry.carrier.lower())
        if carrier is None:
            raise InputError(f"{label}: {unknown('carrier', entry.carrier, names)}")
        if frequency_ghz is not None and not _is_at(carrier, frequency_ghz):
            detail = f"the carrier {entry.carrier} is at {carrier.frequency_ghz:g} GHz, not {frequency_ghz:g}"
            raise InputError(f"{label}: {detail}")
        return carrier
    if frequency_ghz is None:
        if len(carriers) > 1:
            raise InputError(f"{label}: the cell needs a carrier: one of {listing(names)}")
        return carriers[0]
    for carrier in carriers:
        if _is_at(carrier, frequency_ghz):
            return carrier
    if names:
        known = listing(f"{carrier.frequency_ghz:g}" for carrier in carriers)
        raise InputError(f"{label}: no carrier is at {frequency_ghz:g} GHz. The scenario's are at {known}")
    return _carrier(scenario, NamedCarrier(name="unnamed", frequency_ghz=round(frequency_ghz, 6)))


def _is_at(carrier: Carrier, frequency_ghz: float) -> bool:
    return abs(carrier.frequency_ghz - frequency_ghz) < 1e-6


def _carriers(scenario: Scenario) -> list[Carrier]:
    return [_carrier(scenario, named) for named in scenario.carriers] or [_only_carrier(scenario)]


def _only_carrier(scenario: Scenario) -> Carrier:
    return _carrier(scenario, NamedCarrier(name="unnamed", frequency_ghz=scenario.carrier.frequency_ghz))


def _carrier(scenario: Scenario, named: NamedCarrier) -> Carrier:
    usual = scenario.carrier
    slot_ms = named.slot_ms or usual.slot_ms
    noise_mw_per_hz = 10 ** ((_THERMAL_NOISE_DBM_PER_HZ + usual.noise_figure_db) / 10)
    return Carrier(
        frequency_ghz=named.frequency_ghz,
        prbs=named.prbs or usual.prbs,
        slot_ms=slot_ms,
        noise_mw=noise_mw_per_hz * 15_000 / slot_ms,
        leave_under_dbm=_given(named.leave_under_dbm, usual.leave_under_dbm),
        enter_over_dbm=_given(named.enter_over_dbm, usual.enter_over_dbm),
    )


def _given(value: float | None, usual: float) -> float:
    return usual if value is None else value
