version: 1
base: campus-base
description: The campus, with 150 UEs that contend for PRBs.
ues:
  count: 150
