version: 1
description: Twelve virtual base stations whose CPU need follows sessions that come and go.
duration_s: 120
xapps: [a3]
demo_xapps: [cpu-forecast]
dapps: [flmr]
cells:
  count: 12
  spacing_m: 200
  tx_power_dbm: 37
ues:
  count: 120
channel:
  resolution_m: 10
# Frozen: this traffic makes the mean need about 0.64 of a full quota.
traffic:
  downlink_mbps: 7.5
  uplink_mbps: 2.5
