version: 1
description: All the bundled control loops on the campus, with UEs from walkers to cars.
xapps: [a3, placement, power, cpu-forecast]
dapps: [flmr]
channel:
  map: campus
cells:
  tx_power_dbm: 35
ues:
  count: 60
  speed_mps: [1, 12]
transport:
  stretch: 8000
  hop_ms: 1
