"""Every figure of the emulated network, as strict and frozen settings."""

import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from e2proto.schedulers import SchedulerName
from e2sim.scenario.agenda import check_repeats
from e2sim.scenario.cells import CarrierSettings, CellSettings, NamedCarrier
from e2sim.scenario.events import WrittenEvent
from e2sim.scenario.limits import MAX_CARRIERS, MAX_CELLS, MAX_SECONDS, MAX_SLICES, MAX_UES, check_size
from e2sim.scenario.section import Decibels, Item, Mbps, Milliseconds, Period, Section, Share, Speed, Watts

FORMAT_VERSION = 1
GENERATED_CELLS = 6
DEFAULT_SECONDS = 60
MAX_HYSTERESIS_DB = 15  # These three are the ranges of TS 38.331.
MAX_TTT_MS = 5120
MAX_OFFSET_DB = 24

Model = Literal["uma", "umi"]
TrafficKind = Literal["sessions", "constant", "bursts", "full_buffer"]
Floors = Annotated[int, Field(ge=1, le=8)]  # The model holds up to 22.5 m.


def _in_order(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError(f"the lower bound {bounds[0]:g} is above the upper bound {bounds[1]:g}")
    return bounds


class UeSettings(Section):
    count: int = Field(100, ge=0, le=MAX_UES)
    """How many."""
    speed_mps: Annotated[tuple[Speed, Speed], AfterValidator(_in_order)] = (0.5, 2)
    """Each UE keeps a speed from this range. One number sets them all."""
    edge_share: Share = 0.2
    """The share that walk from one cell edge to the next."""
    height_m: float = Field(1.5, ge=1.5, le=13)
    """Above the ground."""
    min_distance_m: float = Field(0, ge=0, le=1000)
    """UEs keep this far from every mast."""
    indoor_share: Share = 0
    """The share that stay in buildings, and do not move."""
    floors: Annotated[tuple[Floors, Floors], AfterValidator(_in_order)] = (4, 8)
    """Each one's building has a number of floors from this range, and the UE is on any of them."""
    high_loss_share: Share = 0.5
    """Of those buildings, the share with TR 38.901's high-loss walls. The rest have its low-loss ones."""
    routes: Path | None = None
    """SUMO's FCD output, ns-2 movements, or a CSV of positions. The UEs come from it, and come and go."""

    @field_validator("speed_mps", "floors", mode="before")
    @classmethod
    def _one_for_all(cls, value: Any) -> Any:
        return (value, value) if isinstance(value, int | float | str) and not isinstance(value, bool) else value


class ChannelSettings(Section):
    model: Model = "uma"
    """TR 38.901's urban macro or urban micro. Micro and pico cells always have the second."""
    shadowing_scale: float = Field(1, ge=0, le=5)
    """Times the standard's deviation of shadowing."""
    resolution_m: float = Field(5, ge=0.5, le=500)
    """The side of a pixel in the gain map."""
    period_ms: Period = 20
    """How often positions, gains and the filter update."""
    candidates: int | None = Field(None, ge=10, le=MAX_CELLS)
    """How many of each carrier's cells a UE follows one by one. By default 16 in a large network, and else all."""
    map: Path | None = None
    """`campus`, or a file from `riclab map`. The cells' places and gains come from it, in place of the model."""
    trace: Path | None = None
    """A CSV of time_s, ue, cell and rsrp_dbm, from which the cells, the UEs and the received powers come."""


class MeasurementSettings(Section):
    noise_db: float = Field(2, ge=0, le=30)
    """The deviation of the error in each RSRP sample."""
    filter_k: float = Field(4, ge=0, le=19)
    """The layer-3 filter's coefficient, defined for 200 ms samples. 0 turns it off."""


class TrafficSettings(Section):
    model: Literal["prbs", TrafficKind] = "sessions"
    """With `prbs`, a UE always asks for its class's PRBs. Else it has sessions, constant, bursts or full_buffer."""
    latency_sensitive_share: Share = 0.3
    """The share of UEs in that service class. The rest are eMBB."""
    embb_prbs: int = Field(8, ge=1, le=275)
    """With `prbs`: what an eMBB UE asks for."""
    latency_sensitive_prbs: int = Field(12, ge=1, le=275)
    """With `prbs`: what a latency-sensitive UE asks for."""
    admission_margin: Share = 0.1
    """With `prbs`: the share of a cell that admission keeps free. Sessions are always admitted."""
    downlink_mbps: Mbps = 3
    """A UE's mean demand: in a session, at a constant rate, or in bursts."""
    uplink_mbps: Mbps = 1
    """The same on the uplink, where it loads the vBS only."""
    session_s: float = Field(20, gt=0, le=MAX_SECONDS)
    """A session's mean length."""
    idle_s: float = Field(10, ge=0, le=MAX_SECONDS)
    """The mean time between a UE's sessions."""
    drift: float = Field(0.5, ge=0, le=3)
    """The deviation of the logarithm of a session's demand."""
    drift_s: float = Field(5, gt=0, le=MAX_SECONDS)
    """The time over which the demand forgets its past."""
    buffer_ms: Milliseconds = 500
    """A UE's queue holds this much of the mean demand, and drops the rest."""
    burst_mbit: float = Field(4, ge=0.001, le=10_000)
    """With `bursts`: the size of each, as in 3GPP's FTP model 3."""
    buffer_bursts: int = Field(4, ge=0, le=1000)
    """With `bursts`: a UE's queue holds so many more."""
    daily_profile: tuple[Annotated[float, Field(ge=0, le=1000)], ...] = Field((), max_length=1440)
    """Factors on the demand at even times from midnight on, such as one for each hour, joined by lines."""
    start_hour: float = Field(0, ge=0, le=24)
    """The time of day at which a run starts."""
    period_ms: Period = 200
    """How often the demand, and with it each vBS's CPU need, changes."""
    outage_mbps: Mbps = 1
    """A UE is in outage under this goodput, or under its demand where that is less."""


class HandoverSettings(Section):
    by: Literal["xapps", "network"] = "xapps"
    """Only xApps hand UEs over; or the network does too, on events A3 and A5."""
    hysteresis_db: float = Field(3, ge=0, le=MAX_HYSTERESIS_DB)
    """With `network`: each cell's, until HandoverParameters changes it."""
    ttt_ms: float = Field(320, ge=0, le=MAX_TTT_MS)
    """The same for the time-to-trigger."""
    protection_ms: Milliseconds = 5000
    """For so long after an xApp's Handover, the network leaves that UE alone unless its link is failing."""
    preparation_ms: Milliseconds = 50
    """Data still flows from the source. Admission comes at its end."""
    execution_ms: Milliseconds = 40
    """No data flows."""
    completion_ms: Milliseconds = 10
    """Data flows from the target, and the UE confirms."""
    ping_pong_ms: Milliseconds = 1000
    """A return to the previous cell within this time is a ping-pong."""
    short_stay_ms: Milliseconds = 2000
    """A link that fails within this time of a handover shows that one to be too early, or to the wrong cell."""


class LinkFailureSettings(Section):
    q_out_db: Decibels = -8
    """Under this SINR, T310 starts and a UE cannot join a cell."""
    q_in_db: Decibels = -6
    """Above this SINR, T310 stops."""
    t310_ms: Milliseconds = 1000
    """The link fails when T310 has run this long."""
    reestablishment_ms: Milliseconds = 200
    """The time until the UE tries to connect again, and between its tries."""

    @model_validator(mode="after")
    def _hysteresis(self) -> Self:
        if self.q_in_db < self.q_out_db:
            raise ValueError(f"q_in_db ({self.q_in_db:g}) must not be under q_out_db ({self.q_out_db:g})")
        return self


class EnergySettings(Section):
    transceivers: int = Field(6, ge=1, le=1024)
    """EARTH's N_TRX for a macro cell, of which a sector has a third. They share the cell's transmit power."""
    idle_w: float = Field(130, ge=0, le=10_000)
    """EARTH's P0."""
    slope: float = Field(4.7, ge=0, le=1000)
    """EARTH's load-dependent slope."""
    asleep_w: float = Field(75, ge=0, le=10_000)
    """What each transceiver of a sleeping cell draws."""
    wake_up_ms: Milliseconds = 500
    """For which a waking cell draws full power and serves nobody."""


class TransportSettings(Section):
    graph: Path | None = None
    """Node-link JSON, GraphML or GML, with a node for each cell. By default neighbouring cells are linked."""
    stretch: float = Field(1, ge=0, le=1e6)
    """How many times longer a generated link is than the distance between its cells."""
    ms_per_km: float = Field(0.005, ge=0, le=10_000)
    """A link's one-way latency for its length."""
    hop_ms: float = Field(0.1, ge=0, le=10_000)
    """Added for each link that has a length and no latency of its own."""
    orchestrators: int = Field(2, ge=1, le=MAX_CELLS)
    """How many domains there are, or one for each node if that is fewer."""


class PowerSettings(Section):
    max_w: tuple[Watts, ...] = ()
    """Each domain's highest power setting; the last serves the remaining domains. By default the cell's power."""
    pdr_alpha: float = Field(0.01, ge=0, le=1000)
    """How the packet delivery ratio falls with distance and with the controller's load."""
    pdr_threshold_db: Decibels = 0
    """The SINR that a packet needs under Rayleigh fading."""

    @field_validator("max_w", mode="before")
    @classmethod
    def _one_for_all(cls, value: Any) -> Any:
        return (value,) if isinstance(value, int | float | str) and not isinstance(value, bool) else value


class CpuSettings(Section):
    pool: float = Field(1, gt=0, le=1)
    """The shared pool, in full quotas for each vBS."""
    noise: float = Field(0.011, ge=0, le=1)
    """The deviation of a period's need from the curve."""
    scale: float = Field(1, gt=0, le=10)
    """Times the need that the curve gives: under 1, a full quota is larger than that of the measured vBS."""
    uplink_offset_db: Decibels = -5
    """The uplink's SINR, which sets its MCS, relative to the downlink's at full power."""


class SliceSettings(Item):
    sst: int = Field(ge=0, le=255)
    sd: int | None = Field(None, ge=1, lt=0xFFFFFF)
    ue_share: float = Field(1, gt=0, le=1000)
    demand_scale: float = Field(1, ge=0, le=1000)
    min_prb_pct: float = Field(0, ge=0, le=100)
    max_prb_pct: float = Field(100, ge=0, le=100)
    traffic: TrafficKind | None = None
    scheduler: SchedulerName = "equal_prbs"

    @field_validator("sd", mode="before")
    @classmethod
    def _text_is_hexadecimal(cls, value: Any) -> Any:
        """As in 3GPP and A1, where FFFFFF stands for none. Our YAML reads 010203 and 0x10 as text."""
        if not isinstance(value, str):
            return value
        if not re.fullmatch(r"(0x)?[0-9a-f]{1,6}", value.strip().lower()):
            raise ValueError(f"'{value[:40]}' should be up to six hexadecimal digits, such as '010203'")
        number = int(value, 16)
        return None if number == 0xFFFFFF else number

    @property
    def id(self) -> int:
        return self.sst + 256 * (self.sd or 0)


class Scenario(Section):
    version: Literal[1]
    """Of this format."""
    description: str = ""
    """For people."""
    duration_s: float | None = Field(None, gt=0, le=MAX_SECONDS)
    """A run's length unless told otherwise: by default 60 s, or the whole trace."""
    step_ms: int = Field(20, ge=1, le=1000)
    """Other times are rounded up to whole steps. In steps over handover.execution_ms, interruptions count in part."""
    xapps: tuple[str, ...] = ()
    """Background xApps, each written as for --xapp."""
    demo_xapps: tuple[str, ...] = ()
    """More of them, which only a live RIC adds: `riclab demo`, Compose and `riclab serve smo --scenario`."""
    profile: Literal["ocudu", "oai"] | None = None
    """Offer xApps only the measurements and controls that this real gNB offers."""
    dapps: tuple[str, ...] = ()
    """What runs inside each node: `flmr`, the local learner that cpu-forecast federates."""
    slices: tuple[SliceSettings, ...] = Field((SliceSettings(sst=1),), min_length=1, max_length=MAX_SLICES)
    """Each has sst, and optionally sd, ue_share, demand_scale, min_prb_pct, max_prb_pct, traffic and scheduler."""
    events: tuple[WrittenEvent, ...] = ()
    """Each has at_s, event, and that event's keys. With every_s it repeats."""
    carriers: tuple[NamedCarrier, ...] = Field((), max_length=MAX_CARRIERS)
    """For several bands. Each has name and frequency_ghz, and may have its own prbs, slot_ms and thresholds."""
    carrier: CarrierSettings = Field(default_factory=CarrierSettings)
    cells: CellSettings = Field(default_factory=CellSettings)
    ues: UeSettings = Field(default_factory=UeSettings)
    channel: ChannelSettings = Field(default_factory=ChannelSettings)
    measurements: MeasurementSettings = Field(default_factory=MeasurementSettings)
    traffic: TrafficSettings = Field(default_factory=TrafficSettings)
    handover: HandoverSettings = Field(default_factory=HandoverSettings)
    link_failure: LinkFailureSettings = Field(default_factory=LinkFailureSettings)
    energy: EnergySettings = Field(default_factory=EnergySettings)
    transport: TransportSettings = Field(default_factory=TransportSettings)
    power: PowerSettings = Field(default_factory=PowerSettings)
    cpu: CpuSettings = Field(default_factory=CpuSettings)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        check_size("the scenario", self.ues.count, self.cells.count or 1)
        check_repeats(self.events, self.step_ms)
        if len({piece.id for piece in self.slices}) < len(self.slices):
            raise ValueError("slices: two have the same sst and sd")
        total_min_pct = sum(piece.min_prb_pct for piece in self.slices)
        if total_min_pct > 100 or any(piece.min_prb_pct > piece.max_prb_pct for piece in self.slices):
            raise ValueError("slices: the min_prb_pct must add up to 100 at most, and none be above its max_prb_pct")
        if self.channel.trace and self.ues.routes:
            raise ValueError("channel.trace and ues.routes both say where the UEs come from: choose one")
        if self.traffic.model == "prbs" and (self.traffic.daily_profile or any(each.traffic for each in self.slices)):
            raise ValueError("traffic.daily_profile and a slice's traffic need another traffic.model than prbs")
        for key in ("name", "frequency_ghz"):
            if len({str(getattr(each, key)).lower() for each in self.carriers}) < len(self.carriers):
                raise ValueError(f"carriers: two have the same {key}")
        if not self.cells.list and max(self.power.max_w, default=0) > self.cells.tx_power_w * (1 + 1e-9):
            raise ValueError(f"power.max_w is above cells.tx_power_dbm, which is {self.cells.tx_power_w:g} W")
        return self

    @property
    def has_long_steps(self) -> bool:
        """Whether a handover's interruption fits into a step. What is shorter than one then counts in proportion."""
        return 0 < self.handover.execution_ms < self.step_ms

    def steps(self, ms: float) -> int:
        """A time in whole steps, rounded up."""
        return math.ceil(round(ms / self.step_ms, 6))
