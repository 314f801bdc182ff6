version: 1
description: TR 38.901's calibration of urban macro cells, with 19 sites of three sectors and 80% of UEs indoors.
carrier:
  frequency_ghz: 6
  prbs: 51
cells:
  count: 19
  sectors: 3
  wrap_around: true
  spacing_m: 500
  height_m: 25
  tilt_deg: 12
  elements: 10
  tx_power_dbm: 49
ues:
  count: 570
  speed_mps: 0.83
  edge_share: 0
  min_distance_m: 35
  indoor_share: 0.8
channel:
  model: uma
  resolution_m: 10
  period_ms: 100
traffic:
  model: full_buffer
handover:
  by: network
