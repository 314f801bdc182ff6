version: 1
description: A hexagonal grid of macro cells, for runs of any size.
cells:
  count: 16
  spacing_m: 500
  tx_power_dbm: 49
ues:
  count: 400
  speed_mps: [1, 15]
channel:
  resolution_m: 20
  period_ms: 100
traffic:
  downlink_mbps: 1
  uplink_mbps: 0.3
