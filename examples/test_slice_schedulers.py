from slice_schedulers import SliceSchedulers

SLICES = [
    {"sst": 1, "traffic": "full_buffer", "min_prb_pct": 50, "max_prb_pct": 50},
    {"sst": 2, "traffic": "constant", "min_prb_pct": 40, "max_prb_pct": 40},
    {"sst": 3, "traffic": "bursts", "min_prb_pct": 10, "demand_scale": 0.02},
]


def test_broadband_carries_more_and_the_constant_slice_is_served_more_evenly(testbed):
    def goodputs(xapps):
        bed = testbed("slicing", xapps, settings={"slices": SLICES, "events": []})
        bed.run(seconds=2)
        return [bed.ues.goodput_mbps[bed.ues.slice == number] for number in (1, 2)]

    usual_broadband, usual_constant = goodputs([])
    broadband, constant = goodputs([SliceSchedulers()])
    assert broadband.sum() > 1.1 * usual_broadband.sum()
    assert constant.std() < usual_constant.std()
