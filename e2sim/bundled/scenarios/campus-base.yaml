version: 1
description: Six cells on a ray-traced campus, and 100 UEs on foot that each ask for fixed PRBs.
# Frozen: the power and the service mix were set with A3 alone, and the handover study's figures rest on them.
channel:
  map: campus
cells:
  tx_power_dbm: 35
ues:
  count: 100
  speed_mps: [0.5, 2]
traffic:
  model: prbs
  latency_sensitive_share: 0.3
