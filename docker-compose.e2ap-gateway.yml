# Real gNBs in place of the emulator:
#   docker compose -f docker-compose.yml -f docker-compose.e2ap-gateway.yml up
# The host's kernel needs SCTP: sudo modprobe sctp.
# The gateway listens on the host's loopback. For a gNB elsewhere, set RICLAB_E2AP_HOST to an address of this host, and
# RICLAB_E2AP_ALLOW to the gNBs' addresses, such as 10.0.0.5,10.0.1.0/24. RICLAB_E2AP_PORT moves the port.
# It reaches the broker by its published port, so RICLAB_E2_PORT cannot be 0.

services:
  gateway:
    image: ${COMPOSE_PROJECT_NAME}-riclab
    pull_policy: never
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    logging: {driver: json-file, options: {max-size: 10m, max-file: "2"}}
    command: >-
      riclab serve gateway --secrets /secrets --plaintext --ric 127.0.0.1:${RICLAB_E2_PORT:-36421}
      --host ${RICLAB_E2AP_HOST:-127.0.0.1} --port ${RICLAB_E2AP_PORT:-36421} --allow ${RICLAB_E2AP_ALLOW:-127.0.0.0/8}
    # A published port would hide who is calling, and --allow is all that keeps strangers out.
    network_mode: host
    restart: on-failure:3
    volumes: [agent-secret:/secrets/agent:ro]
    depends_on:
      broker: {condition: service_healthy}

  emulator:
    scale: 0

  # With no Lab, and none of a scenario's xApps.
  smo:
    command: riclab serve smo --secrets /secrets --host 0.0.0.0 --plaintext --state /state --compose --bus broker:4560
