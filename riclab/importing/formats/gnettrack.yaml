version: 1
description: Drive tests with G-NetTrack Pro, with one phone in each file.
time: {column: Timestamp, unit: date}
step_ms: 100
max_age_ms: 5000
missing: [2147483647]
ues:
  id: {one_per_file: true}
  # CellID only counts the sectors of a site.
  serving_cell: {column: RAWCELLID, required: true, missing: [0]}
  rsrp_dbm: {column: RSRP, required: true, range: [-160, -20]}
  rsrq_db: {column: RSRQ, range: [-45, 20]}
  sinr_db: SNR
  cqi: CQI
  # The one neighbour has no id.
  neighbour_rsrp_dbm: {column: NRxRSRP, range: [-160, -20]}
  neighbour_rsrq_db: {column: NRxRSRQ, range: [-45, 20]}
  rssi_dbm: {column: RSSI, unit: dBm, range: [-160, 0]}
  longitude: {column: Longitude, unit: degrees}
  latitude: {column: Latitude, unit: degrees}
  # The files state no unit for these, so they keep their names and their values.
  Speed: Speed
  DL_bitrate: {column: DL_bitrate, window: mean}
  UL_bitrate: {column: UL_bitrate, window: mean}
