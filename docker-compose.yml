# The emulator, the broker and the SMO. The SMO starts each xApp in a container of its own.
# Its ports are published on loopback alone, so its links are plain text.
# RICLAB_PORT, RICLAB_E2_PORT and RICLAB_BUS_PORT move the published ports; 0 picks a free one.
# RICLAB_PYTHON chooses the image's Python, such as 3.12.

x-image: &image
  image: ${COMPOSE_PROJECT_NAME}-riclab
  pull_policy: never
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  logging: {driver: json-file, options: {max-size: 10m, max-file: "2"}}

x-health: &health
  interval: 2s
  timeout: 5s
  start_period: 60s

services:
  secrets:
    <<: *image
    build:
      context: .
      args: {PYTHON: "${RICLAB_PYTHON:-3.11}"}
    pull_policy: build
    command: riclab serve secrets --secrets /secrets --link-port ${RICLAB_PORT:-8080}
    network_mode: none
    logging: {driver: none}  # It prints the link with the token, which no log is to keep.
    volumes: [api-secret:/secrets/api, bus-secret:/secrets/bus, agent-secret:/secrets/agent, lab-secret:/secrets/lab]

  broker:
    <<: *image
    command: riclab serve broker --secrets /secrets --host 0.0.0.0 --plaintext
    labels: {riclab.service: broker}
    restart: on-failure
    ports: ["127.0.0.1:${RICLAB_E2_PORT:-36421}:36421", "127.0.0.1:${RICLAB_BUS_PORT:-4560}:4560"]
    volumes: [bus-secret:/secrets/bus:ro, agent-secret:/secrets/agent:ro, lab-secret:/secrets/lab:ro]
    depends_on:
      secrets: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 36421))"]

  emulator:
    <<: *image
    command: >-
      riclab serve emulator ${RICLAB_SCENARIO:-tour} --secrets /secrets --host 0.0.0.0 --plaintext --ric broker:36421
    restart: on-failure
    volumes: [agent-secret:/secrets/agent:ro, lab-secret:/secrets/lab:ro]
    depends_on:
      secrets: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 36422))"]

  smo:
    <<: *image
    command: >-
      riclab serve smo --secrets /secrets --host 0.0.0.0 --plaintext --state /state --compose
      --bus broker:4560 --lab emulator:36422 --scenario ${RICLAB_SCENARIO:-tour}
    labels: {riclab.service: smo}
    restart: on-failure
    # Docker's socket is closed to other users, and whoever has it is root anyway.
    user: root
    cap_add: [DAC_OVERRIDE]
    ports: ["127.0.0.1:${RICLAB_PORT:-8080}:8080"]
    volumes:
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
      - state:/state  # With the xApps' data folders, each of which the SMO mounts into its xApp's containers.
      - api-secret:/secrets/api:ro
      - bus-secret:/secrets/bus:ro
      - lab-secret:/secrets/lab:ro
    depends_on:
      secrets: {condition: service_completed_successfully}
      # So that `down` stops the SMO before the xApps, which it would otherwise bring back.
      xapp: {condition: service_started}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1:8080'); c.request('GET', '/health'); assert c.getresponse().status == 200"]

  # Compose starts none. The SMO labels its containers as this service, so that `stop` and `down` include them.
  xapp:
    <<: *image
    scale: 0

volumes:
  state:
  api-secret:
  bus-secret:
  agent-secret:
  lab-secret:
