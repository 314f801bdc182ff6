version: 1
description: Three-sector sites on two bands, small cells, indoor users, a day's traffic and the network's own handover.
carriers:
  # A UE leaves the low band as soon as the middle one will do, and falls back when that fades.
  - {name: low, frequency_ghz: 0.7, prbs: 106, slot_ms: 1, leave_under_dbm: 0, enter_over_dbm: -120}
  - {name: mid, frequency_ghz: 3.5, prbs: 106, slot_ms: 0.5, leave_under_dbm: -108, enter_over_dbm: -108}
cells:
  spacing_m: 400
  tx_power_dbm: 46
  # A macro cell's id is its site, its band and its sector.
  list:
    - {id: 111, x_m: 0, y_m: 0, azimuth_deg: 90, carrier: low}
    - {id: 112, x_m: 0, y_m: 0, azimuth_deg: 210, carrier: low}
    - {id: 113, x_m: 0, y_m: 0, azimuth_deg: 330, carrier: low}
    - {id: 121, x_m: 0, y_m: 0, azimuth_deg: 90, carrier: mid}
    - {id: 122, x_m: 0, y_m: 0, azimuth_deg: 210, carrier: mid}
    - {id: 123, x_m: 0, y_m: 0, azimuth_deg: 330, carrier: mid}
    - {id: 211, x_m: 500, y_m: 0, azimuth_deg: 90, carrier: low}
    - {id: 212, x_m: 500, y_m: 0, azimuth_deg: 210, carrier: low}
    - {id: 213, x_m: 500, y_m: 0, azimuth_deg: 330, carrier: low}
    - {id: 221, x_m: 500, y_m: 0, azimuth_deg: 90, carrier: mid}
    - {id: 222, x_m: 500, y_m: 0, azimuth_deg: 210, carrier: mid}
    - {id: 223, x_m: 500, y_m: 0, azimuth_deg: 330, carrier: mid}
    - {id: 311, x_m: 250, y_m: 433, azimuth_deg: 90, carrier: low}
    - {id: 312, x_m: 250, y_m: 433, azimuth_deg: 210, carrier: low}
    - {id: 313, x_m: 250, y_m: 433, azimuth_deg: 330, carrier: low}
    - {id: 321, x_m: 250, y_m: 433, azimuth_deg: 90, carrier: mid}
    - {id: 322, x_m: 250, y_m: 433, azimuth_deg: 210, carrier: mid}
    - {id: 323, x_m: 250, y_m: 433, azimuth_deg: 330, carrier: mid}
    - {id: 411, x_m: -250, y_m: 433, azimuth_deg: 90, carrier: low}
    - {id: 412, x_m: -250, y_m: 433, azimuth_deg: 210, carrier: low}
    - {id: 413, x_m: -250, y_m: 433, azimuth_deg: 330, carrier: low}
    - {id: 421, x_m: -250, y_m: 433, azimuth_deg: 90, carrier: mid}
    - {id: 422, x_m: -250, y_m: 433, azimuth_deg: 210, carrier: mid}
    - {id: 423, x_m: -250, y_m: 433, azimuth_deg: 330, carrier: mid}
    - {id: 511, x_m: -500, y_m: 0, azimuth_deg: 90, carrier: low}
    - {id: 512, x_m: -500, y_m: 0, azimuth_deg: 210, carrier: low}
    - {id: 513, x_m: -500, y_m: 0, azimuth_deg: 330, carrier: low}
    - {id: 521, x_m: -500, y_m: 0, azimuth_deg: 90, carrier: mid}
    - {id: 522, x_m: -500, y_m: 0, azimuth_deg: 210, carrier: mid}
    - {id: 523, x_m: -500, y_m: 0, azimuth_deg: 330, carrier: mid}
    - {id: 611, x_m: -250, y_m: -433, azimuth_deg: 90, carrier: low}
    - {id: 612, x_m: -250, y_m: -433, azimuth_deg: 210, carrier: low}
    - {id: 613, x_m: -250, y_m: -433, azimuth_deg: 330, carrier: low}
    - {id: 621, x_m: -250, y_m: -433, azimuth_deg: 90, carrier: mid}
    - {id: 622, x_m: -250, y_m: -433, azimuth_deg: 210, carrier: mid}
    - {id: 623, x_m: -250, y_m: -433, azimuth_deg: 330, carrier: mid}
    - {id: 711, x_m: 250, y_m: -433, azimuth_deg: 90, carrier: low}
    - {id: 712, x_m: 250, y_m: -433, azimuth_deg: 210, carrier: low}
    - {id: 713, x_m: 250, y_m: -433, azimuth_deg: 330, carrier: low}
    - {id: 721, x_m: 250, y_m: -433, azimuth_deg: 90, carrier: mid}
    - {id: 722, x_m: 250, y_m: -433, azimuth_deg: 210, carrier: mid}
    - {id: 723, x_m: 250, y_m: -433, azimuth_deg: 330, carrier: mid}
    - {id: 901, x_m: 250, y_m: 144, carrier: mid, energy_class: micro, tx_power_dbm: 37}
    - {id: 902, x_m: -250, y_m: 144, carrier: mid, energy_class: micro, tx_power_dbm: 37}
    - {id: 903, x_m: 0, y_m: -289, carrier: mid, energy_class: micro, tx_power_dbm: 37}
    - {id: 904, x_m: 0, y_m: 289, carrier: mid, energy_class: pico}
    - {id: 905, x_m: 250, y_m: -144, carrier: mid, energy_class: pico}
    - {id: 906, x_m: -250, y_m: -144, carrier: mid, energy_class: pico}
ues:
  count: 400
  speed_mps: [1, 15]
  edge_share: 0
  min_distance_m: 10
  indoor_share: 0.6
channel:
  resolution_m: 10
  period_ms: 100
handover:
  by: network
traffic:
  downlink_mbps: 3
  uplink_mbps: 0.3
  start_hour: 18
  daily_profile: [0.65, 0.45, 0.3, 0.2, 0.15, 0.15, 0.2, 0.35, 0.5, 0.6, 0.65, 0.7,
                  0.75, 0.75, 0.75, 0.8, 0.8, 0.85, 0.9, 0.95, 1, 1, 0.95, 0.8]
