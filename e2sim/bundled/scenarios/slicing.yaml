version: 1
description: Busy cells with a broadband slice and a low-latency one, whose traffic surges from 10 to 20 s.
duration_s: 30
xapps: ["a3,hysteresis_db=1,ttt_ms=100"]
cells:
  count: 3
  tx_power_dbm: 37
ues:
  count: 60
  edge_share: 0
traffic:
  downlink_mbps: 20
  idle_s: 0
  drift: 0.3
slices:
  - {sst: 1, ue_share: 0.7, min_prb_pct: 90}
  - {sst: 2, ue_share: 0.3, min_prb_pct: 10, demand_scale: 0.04}
events:
  - {at_s: 10, event: traffic_surges, slice: 2, factor: 4}
  - {at_s: 20, event: traffic_surges, slice: 2, factor: 1}
