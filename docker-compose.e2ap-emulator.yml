# The emulator as E2 nodes of another RIC:
#   RICLAB_E2AP=HOST:PORT docker compose -f docker-compose.yml -f docker-compose.e2ap-emulator.yml up
# The host's kernel needs SCTP: sudo modprobe sctp.
# A RIC on this host is host.docker.internal, and must listen on more than loopback. RICLAB_E2AP_PEER=flexric is --peer.
# The dashboard still has the map and the events, so a cell can be failed from there.

services:
  emulator:
    command: >-
      riclab serve emulator ${RICLAB_SCENARIO:-tour} --secrets /secrets --host 0.0.0.0 --plaintext
      --e2ap ${RICLAB_E2AP:?set it to the RIC's SCTP address, such as 10.0.0.2:36421}
      ${RICLAB_E2AP_PEER:+--peer} ${RICLAB_E2AP_PEER:-}
    extra_hosts: ["host.docker.internal:host-gateway"]
    restart: on-failure:3

  # With none of the scenario's xApps: the other RIC has the network.
  smo:
    command: >-
      riclab serve smo --secrets /secrets --host 0.0.0.0 --plaintext --state /state --compose
      --bus broker:4560 --lab emulator:36422
