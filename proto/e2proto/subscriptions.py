"""What a subscription means, for the broker and for agents alike."""

import math

from e2proto.errors import listing, unknown
from e2proto.v1 import e2_pb2 as e2

EVENT_KINDS = (e2.EVENT_KIND_A2, e2.EVENT_KIND_A3, e2.EVENT_KIND_A5, e2.EVENT_KIND_LEAD)


def is_due(period_us: int, before_us: int, now_us: int) -> bool:
    """True if a multiple of the period lies after `before_us`, and not after `now_us`."""
    return now_us // period_us > before_us // period_us


def refusal(subscription: e2.Subscription, network: e2.Network) -> e2.Error | None:
    """Why the network cannot serve the subscription, if it cannot."""
    if subscription.period_us <= 0 or not subscription.selections:
        return e2.Error(cause=e2.CAUSE_MALFORMED, detail="a subscription needs a period above 0 and a selection")
    if subscription.HasField("event") and (error := _event_refusal(subscription.event, network)):
        return error
    for selection in subscription.selections:
        valid = [declared.name for declared in network.measurements if declared.table == selection.table]
        if not valid:
            detail = unknown("table", selection.table, (declared.table for declared in network.measurements))
            return e2.Error(cause=e2.CAUSE_UNKNOWN_MEASUREMENT, detail=detail)
        for name in selection.measurements:
            if name not in valid:
                detail = unknown(f"measurement of {selection.table}", name, valid)
                return e2.Error(cause=e2.CAUSE_UNKNOWN_MEASUREMENT, detail=detail)
    return None


def spelt_out(subscription: e2.Subscription, network: e2.Network, *, with_inputs: bool = False) -> e2.Subscription:
    """The one form that all equal subscriptions share: sorted, with the defaults and an event's inputs named.

    A lead's report does without its inputs, unless `with_inputs` says that they are to be evaluated.
    """
    tables: dict[str, set[str]] = {}
    for selection in subscription.selections:
        names = tables.setdefault(selection.table, set())
        names.update(selection.measurements)
        if selection.defaults:
            names.update(m.name for m in network.measurements if m.table == selection.table and not m.on_request)
    event = subscription.event if subscription.HasField("event") else None
    if event is not None and (with_inputs or event.kind != e2.EVENT_KIND_LEAD):
        for table, inputs in declared_inputs(event, network).items():
            tables.setdefault(table, set()).update(inputs)
    selections = [e2.Selection(table=table, measurements=sorted(names)) for table, names in sorted(tables.items())]
    return e2.Subscription(period_us=subscription.period_us, selections=selections, event=event)


def needed_by(event: e2.MeasurementEvent) -> list[str]:
    """The UEs' measurements without which the event cannot be evaluated."""
    if event.kind == e2.EVENT_KIND_A2:
        return ["rsrp_dbm"]
    return ["rsrp_dbm", "neighbour_cell", "neighbour_rsrp_dbm"]


def inputs_of(event: e2.MeasurementEvent) -> dict[str, list[str]]:
    """By table: those, and the measurements that it uses where a network has them."""
    inputs = {"ues": [*needed_by(event), "serving_cell"]}
    if event.kind == e2.EVENT_KIND_A2:
        inputs["ues"].append("neighbour_rsrp_dbm")
    if event.kind == e2.EVENT_KIND_A3:
        inputs["cells"] = ["frequency_ghz"]
    if event.kind == e2.EVENT_KIND_LEAD:
        inputs["ues"].append("in_handover")
    return inputs


def declared_inputs(event: e2.MeasurementEvent, network: e2.Network) -> dict[str, list[str]]:
    """By table, the event's inputs that this network has."""
    inputs = inputs_of(event)
    declared: dict[str, list[str]] = {}
    for measurement in network.measurements:
        if measurement.name in inputs.get(measurement.table, ()):
            declared.setdefault(measurement.table, []).append(measurement.name)
    return declared


def _event_refusal(event: e2.MeasurementEvent, network: e2.Network) -> e2.Error | None:
    if event.kind not in EVENT_KINDS:
        return e2.Error(cause=e2.CAUSE_MALFORMED, detail="an event's kind must be A2, A3, A5 or LEAD")
    levels = (event.threshold1_dbm, event.threshold2_dbm, event.offset_db, event.hysteresis_db)
    lacks_interval = event.interval_us <= 0 and event.kind != e2.EVENT_KIND_LEAD
    if not all(map(math.isfinite, levels)) or event.hysteresis_db < 0 or event.ttt_us < 0 or lacks_interval:
        detail = (
            "an event needs finite values, a hysteresis and a time-to-trigger of 0 or more, and an interval above 0"
        )
        return e2.Error(cause=e2.CAUSE_MALFORMED, detail=detail)
    declared = declared_inputs(event, network).get("ues", [])
    if missing := [name for name in needed_by(event) if name not in declared]:
        name = e2.EventKind.Name(event.kind).removeprefix("EVENT_KIND_")
        detail = f"event {name} needs measurements of ues that this network lacks: {listing(missing)}"
        return e2.Error(cause=e2.CAUSE_UNKNOWN_MEASUREMENT, detail=detail)
    return None
