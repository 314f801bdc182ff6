version: 1
base: campus-base
description: The campus, with its UEs at 8 to 12 m/s.
ues:
  speed_mps: [8, 12]
