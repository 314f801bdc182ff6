"""The emulator, E2AP and the gateway together, without sockets."""

import numpy as np
import pytest

pytest.importorskip("pycrate_asn1dir", reason="needs the extra [e2ap]")

from e2proto import subscriptions
from e2proto.v1 import e2_pb2 as e2
from ric.sdk import CellPower, Control, Handover, PrbQuota, UePrbCap
from ric.sdk.plan import Plan
from riclab.catalogue import BUNDLED, build
from riclab.e2ap.nodes.peers import FLEXRIC
from tests.e2ap.rig import Bridge, decoded, subscription
from tests.e2ap.test_profiles import EXAMPLES, documented, spec

SMALL = {"ues.count": 12}
SECTORS = {"ues.count": 20, "cells.count": 2, "cells.sectors": 3}


def beside_the_direct_path(bridge, period_ms, **wanted):
    """The last report of each path, for the same period."""
    reports = bridge.subscribe(period_ms, **wanted)
    adapter = bridge.ran.emulator.adapter
    names = {table: [m.name for m in bridge.network.measurements if m.table == table] for table in wanted}
    request = e2.SubscriptionRequest(id=10**6, subscription=subscription(period_ms, names))
    adapter.receive(e2.RicMessage(subscription_request=request))
    direct = []
    take = bridge.ran.source.take

    def tap(step):
        direct.extend(decoded(each.report) for each in step.indications if each.subscription == request.id)
        take(step)

    bridge.ran.source.take = tap
    bridge.run(4 * period_ms)
    return reports[-1], direct[-1]


@pytest.mark.parametrize("settings", [SMALL, SECTORS])
def test_every_ordinary_measurement_arrives_as_on_the_direct_path(settings):
    bridged, direct = beside_the_direct_path(Bridge(settings=settings), 200, ues=None, cells=None, slices=None)
    for table, report in bridged.items():
        assert len(report.columns) > 15
        assert (report.age_ms == 0).all()
        for name in report.columns:
            np.testing.assert_allclose(report[name], direct[table][name], rtol=1e-6, err_msg=f"{table}.{name}")
            assert report[name].dtype == direct[table][name].dtype


@pytest.mark.parametrize("settings", [SMALL, SECTORS])
def test_standard_names_come_back_with_riclabs_meanings(settings):
    bridge = Bridge(settings=settings, peer=FLEXRIC)
    bridged, direct = beside_the_direct_path(bridge, 200, ues=None, cells=None)
    for table in ("ues", "cells"):
        for name in ("id", "volume_mbit", "delay_ms", "uplink_volume_mbit"):
            np.testing.assert_allclose(bridged[table][name], np.nan_to_num(direct[table][name]), rtol=1e-5)
    np.testing.assert_allclose(bridged["ues"].goodput_mbps, direct["ues"].goodput_mbps, rtol=1e-5)
    np.testing.assert_allclose(bridged["cells"].goodput_mbps, direct["cells"].goodput_mbps, rtol=1e-5)
    np.testing.assert_array_equal(bridged["cells"].prbs_available, direct["cells"].prbs_available)
    np.testing.assert_allclose(bridged["cells"].load_pct, direct["cells"].load_pct, atol=0.5)


def test_sums_are_whole_over_a_period_longer_than_the_nodes():
    bridge = Bridge(settings=SMALL)
    bridge.subscribe(20, ues=["DRB.PdcpSduVolumeDL", "DRB.UEThpDl"], cells=[])
    bridged, direct = beside_the_direct_path(bridge, 200, ues=["DRB.PdcpSduVolumeDL", "DRB.UEThpDl"], cells=[])
    for name in ("volume_mbit", "goodput_mbps"):
        np.testing.assert_allclose(bridged["ues"][name], direct["ues"][name], rtol=1e-5)


def test_a_large_report_goes_in_parts_and_is_whole_again():
    bridge = Bridge(settings={"ues.count": 400, "cells.count": 1})
    reports = bridge.subscribe(100, ues=["DRB.UEThpDl", "rsrp_dbm", "cqi"], cells=[])
    bridge.run(300)
    assert 15_000 < bridge.largest_pdu < 16_384
    assert {len(report["ues"]) for report in reports} == {400}


def test_a_handover_is_applied_or_has_its_true_cause():
    bridge = Bridge(settings=SMALL | {"ues.edge_share": 1})
    reports = bridge.subscribe(100, ues=None, cells=[])
    bridge.run(200)
    ues = reports[-1]["ues"]
    first, second, third = np.argsort(ues.rsrp_dbm - ues.neighbour_rsrp_dbm[:, 0])[:3]
    targets = [ues.neighbour_cell[first, 0], ues.serving_cell[second], 999, 101, 101]
    causes = bridge.control(Handover([*ues.id[[first, second, third]], 777, ues.id[first]], targets))
    bridge.run(400)
    assert causes == {0: "applied", 1: "already_serving", 2: "unknown_cell", 3: "unknown_ue", 4: "duplicate"}
    after = reports[-1]["ues"]
    assert after.id.tolist() == ues.id.tolist()
    assert after.serving_cell[first] == targets[0]


def test_quotas_and_riclabs_other_controls_take_effect():
    bridge = Bridge(settings=SECTORS | {"traffic.downlink_mbps": 100})
    reports = bridge.subscribe(100, ues=["RRU.PrbTotDl"], cells=None, slices=None)
    bridge.run(200)
    heaviest = reports[-1]["ues"].id[reports[-1]["ues"].load_pct.argmax()]
    sent = [
        PrbQuota(cell=[108, 108, 115, 99], slice=[1, 2, 7, 1], min_pct=[5, 95, 0, 0], max_pct=[12.5, 100, 9, 9]),
        UePrbCap(heaviest, 3),
        CellPower([101, 122], [30, np.nan]),
        Control("Tilt", cell=1),
    ]
    causes = [bridge.control(control) for control in sent]
    bridge.run(400)
    assert causes == [
        {0: "applied", 1: "applied", 2: "unknown_slice", 3: "unknown_cell"},
        {0: "applied"},
        {0: "applied", 1: "out_of_range"},
        {None: "malformed"},
    ]
    slices = reports[-1]["slices"]
    assert slices.max_prb_pct[slices.slice == 1].tolist() == [100, 12.5, 100, 100, 100, 100]
    assert reports[-1]["ues"].load_pct[reports[-1]["ues"].id == heaviest] <= 3
    assert reports[-1]["cells"].power_dbm[0] == 30


def test_a_node_that_leaves_takes_its_cells_and_ues_with_it():
    bridge = Bridge(settings=SMALL)
    reports = bridge.subscribe(100, ues=None, cells=None)
    bridge.run(200)
    ue = reports[-1]["ues"].id[reports[-1]["ues"].serving_cell == 108][0]
    causes = bridge.control(Handover(ue, 101))
    bridge.cut(bridge.links[1])
    bridge.run(200)
    ues = reports[-1]["ues"]
    assert causes == {0: "unknown"}
    assert bridge.cells == reports[-1]["cells"].id.tolist() == [101, 115]
    assert len(ues)
    assert 108 not in ues.serving_cell
    assert 108 not in ues.neighbour_cell
    assert np.isfinite(ues.neighbour_rsrp_dbm[:, 0]).all()
    assert bridge.setups == 1


def test_the_nodes_subscriptions_end_with_the_brokers():
    bridge = Bridge(settings=SMALL)
    bridge.subscribe(100, ues=None, cells=None)
    bridge.run(200)
    bridge.unsubscribe_last()
    bridge.run(400)
    bridge.largest_pdu = 0
    bridge.run(200)
    assert bridge.largest_pdu == 0


def test_the_manuals_table_says_which_xapps_cross_the_bridge(tmp_path):
    network = Bridge(settings=SMALL).network
    assert len(network.controls) == 12
    for name in [*BUNDLED, *EXAMPLES]:
        hello = Plan(build(spec(name, tmp_path)), "test").hello
        is_refused = any(subscriptions.refusal(wanted, network) for wanted in hello.subscriptions)
        assert is_refused == ("bridge" not in documented()[name]), name
