version: 1
description: Scattered nodes on a transport graph that is slowed until controls take several steps to arrive.
duration_s: 20
xapps: [a3, placement, power]
cells:
  count: 50
  layout: random
  spacing_m: 150
  tx_power_dbm: 30
ues:
  count: 250
  speed_mps: [1, 10]
  edge_share: 0
channel:
  resolution_m: 15
traffic:
  model: prbs
transport:
  stretch: 20000
  hop_ms: 1
