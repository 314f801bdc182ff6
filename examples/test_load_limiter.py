from load_limiter import LoadLimiter

from riclab import Testbed

OCUDU = {"profile": "ocudu", "xapps": [], "handover.by": "network", "ues.count": 15, "traffic.downlink_mbps": 100}


def highest_load_pct(*xapps):
    with Testbed("slicing", xapps, settings=OCUDU) as bed:
        bed.run(seconds=5.5)
        return bed.cells.load_pct.max()


def test_it_brings_full_cells_down_to_the_target_with_what_ocudu_offers():
    assert highest_load_pct() > 95
    assert 25 < highest_load_pct(LoadLimiter(target_pct=50)) < 55
