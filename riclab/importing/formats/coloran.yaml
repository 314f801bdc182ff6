version: 1
description: Colosseum's ColO-RAN metrics, with a file for each UE under bsN/slices_bsN/.
time: {column: Timestamp, unit: ms, epoch: true}
step_ms: 50
max_age_ms: 1000
ues:
  id: IMSI
  serving_cell: {path: '\b(?:slices_)?bs(\d+)/', default: 1}
  slice: slice_id
  goodput_mbps: {column: "tx_brate downlink [Mbps]", required: true}
  uplink_mbps: "rx_brate uplink [Mbps]"
  # The logger writes 0 for what it has not measured.
  cqi: {column: dl_cqi, missing: [0]}
  dl_mcs: {column: dl_mcs, window: mean, missing: [0]}
  ul_mcs: {column: ul_mcs, window: mean, missing: [0]}
  ul_sinr: {column: ul_sinr, window: mean, missing: [0]}
  dl_buffer_bytes: {column: "dl_buffer [bytes]", unit: bytes}
  ul_buffer_bytes: {column: "ul_buffer [bytes]", unit: bytes}
  slice_prb: {column: slice_prb, unit: PRBs}
  scheduling_policy: scheduling_policy
  sum_requested_prbs: {column: sum_requested_prbs, unit: PRBs, window: sum}
  sum_granted_prbs: {column: sum_granted_prbs, unit: PRBs, window: sum}
cells:
  id: {path: '\b(?:slices_)?bs(\d+)/', default: 1}
  connected_ues: num_ues
