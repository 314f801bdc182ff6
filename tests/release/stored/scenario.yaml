version: 1
base: hex
description: Three cells, two slices and a failure.
duration_s: 1
xapps: ["a3,hysteresis_db=1,ttt_ms=40"]
cells:
  count: 3
  tx_power_dbm: 37
ues:
  count: 6
  speed_mps: [5, 20]
traffic:
  downlink_mbps: 12
slices:
  - {sst: 1, ue_share: 0.5, max_prb_pct: 90}
  - {sst: 2, sd: 10203, ue_share: 0.5, min_prb_pct: 20, demand_scale: 0.25}
events:
  - {at_s: 0.2, event: traffic_surges, factor: 2}
  - {at_s: 0.5, event: cell_fails, cell: 108}
