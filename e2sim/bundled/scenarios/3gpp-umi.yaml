version: 1
base: 3gpp-uma
description: The same for urban micro cells in street canyons.
cells:
  spacing_m: 200
  height_m: 10
  tx_power_dbm: 44
ues:
  min_distance_m: 10
channel:
  model: umi
  resolution_m: 4
