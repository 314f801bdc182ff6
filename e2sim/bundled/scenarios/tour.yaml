version: 1
description: The default demo. In every minute crowds gather, a link slows, traffic surges and a cell fails.
xapps: [a3, placement, power, cpu-forecast]
dapps: [flmr]
# A narrow carrier and a small pool of CPU, so that a crowd or a surge is felt.
carrier:
  prbs: 51
cpu:
  pool: 0.75
cells:
  count: 16
  spacing_m: 200
  tx_power_dbm: 30
ues:
  count: 80
  speed_mps: [1, 8]
channel:
  resolution_m: 8
  period_ms: 40
traffic:
  downlink_mbps: 2.5
transport:
  stretch: 8000
  hop_ms: 1
# The crowds gather in opposite corners, and draw the controllers after them.
events:
  - {at_s: 5, every_s: 60, event: crowd_arrives, cell: 101, count: 30, radius_m: 80}
  - {at_s: 15, every_s: 60, event: link_slows, cell: 136, extra_ms: 30}
  - {at_s: 25, every_s: 60, event: crowd_leaves}
  - {at_s: 30, every_s: 60, event: crowd_arrives, cell: 206, count: 30, radius_m: 80}
  - {at_s: 35, every_s: 60, event: traffic_surges, factor: 2.5}
  - {at_s: 40, every_s: 60, event: link_slows, cell: 136, extra_ms: 0}
  - {at_s: 42, every_s: 60, event: traffic_surges, factor: 1}
  - {at_s: 45, every_s: 60, event: cell_fails, cell: 143}
  - {at_s: 50, every_s: 60, event: crowd_leaves}
  - {at_s: 55, every_s: 60, event: cell_returns, cell: 143}
