version: 1
description: The du-, cu-cp- and cu-up- files that ns-O-RAN writes for each cell.
time: {column: timestamp, unit: ms, epoch: true}
step_ms: 20
max_age_ms: 300
missing: [-inf, inf, -nan]
files:
  # du-cell-N.txt
  - ues:
      id: ueImsiComplete
      serving_cell: {column: nrCellId, required: true}
      # The simulator's source gives this in kbit/s.
      goodput_mbps: {column: DRB.UEThpDl.UEID, scale: 0.001}
      prbs: RRU.PrbUsedDl.UEID
      buffer_size: DRB.BufferSize.Qos.UEID
      transport_blocks: TB.TotNbrDl.1.UEID
      failed_transport_blocks: {column: TB.ErrTotalNbrDl.1.UEID, window: sum}
    cells:
      id: nrCellId
      prbs_available: {column: dlAvailablePrbs, required: true}
      prbs_used: RRU.PrbUsedDl
      load_pct: dlPrbUsage
      connected_ues: DRB.MeanActiveUeDl
  # cu-cp-cell-N.txt
  - ues:
      id: ueImsiComplete
      serving_cell: {column: "L3 serving Id(m_cellId)", required: true}
      sinr_db: {column: L3 serving SINR, required: true}
      neighbour_cell: "L3 neigh Id {n} (cellId)"
      neighbour_sinr_db: "L3 neigh SINR {n}"
    cells:
      id: "L3 serving Id(m_cellId)"
      connected_ues: numActiveUes
  # cu-cp-cell-N.txt of the LTE anchor, which every UE has beside its NR cell.
  - needs: [sameCellSinr]
    cells:
      id: {path: 'cell-(\d+)'}
      connected_ues: {column: numActiveUes, required: true}
  # cu-up-cell-N.txt
  - ues:
      id: ueImsiComplete
      pdcp_delay: {column: "DRB.PdcpSduDelayDl.UEID (pdcpLatency)", window: mean, required: true}
      pdcp_throughput: {column: "DRB.PdcpSduBitRateDl.UEID (pdcpThroughput)", window: mean}
      pdcp_volume: {column: "QosFlow.PdcpPduVolumeDL_Filter.UEID (txPdcpPduBytesNrRlc)", window: sum}
