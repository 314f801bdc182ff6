version: 1
description: The UE and cell reports of the O-RAN Software Community's anomaly and QoE xApps.
time: {column: measTimeStampRf, unit: date}
step_ms: 10
max_age_ms: 1000
files:
  - ues:
      id: ue-id
      serving_cell: {column: nrCellIdentity, required: true}
      rsrp_dbm: {column: [rsrp, RF.serving.RSRP], required: true}
      rsrq_db: [rsrq, RF.serving.RSRQ]
      sinr_db: [rssinr, RF.serving.RSSINR]
      neighbour_cell: "nbCellIdentity_{n}"
      neighbour_rsrp_dbm: "rsrp_nb{n}"
      neighbour_rsrq_db: "rsrq_nb{n}"
      neighbour_sinr_db: "rssinr_nb{n}"
      # The files state no unit for these, even where a column has a name from TS 28.552.
      throughput: {column: [throughput, DRB.UEThpDl], window: mean}
      prb_usage: {column: [prb_usage, RRU.PrbUsedDl], window: mean}
      targetTput: targetTput
      x: x
      y: y
      anomaly: [Anomaly, Viavi.UE.anomalies]
  - cells:
      id: nrCellIdentity
      # These fall as the load rises, so they are not the size of the carrier.
      availPrbDl: {column: availPrbDl, required: true}
      availPrbUl: availPrbUl
      throughput: {column: [throughput, DRB.UEThpDl], window: mean}
      pdcpBytesDl: pdcpBytesDl
      pdcpBytesUl: pdcpBytesUl
      x: x
      y: y
