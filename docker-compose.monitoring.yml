# Adds Prometheus, and Grafana with a dashboard of the RIC at http://127.0.0.1:3000:
#
#   docker compose -f docker-compose.yml -f docker-compose.monitoring.yml up
#
# Both are published on loopback alone, and ask for no password. RICLAB_PROMETHEUS_PORT and RICLAB_GRAFANA_PORT move them.

x-service: &service
  restart: on-failure
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  logging: {driver: json-file, options: {max-size: 10m, max-file: "2"}}

services:
  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.size=1GB
    # The API's token is for riclab's user alone, and the folder for the data belongs to the image's.
    user: root
    cap_add: [DAC_OVERRIDE]
    ports: ["127.0.0.1:${RICLAB_PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - ./deploy/monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - api-secret:/secrets/api:ro
      - prometheus-data:/prometheus
    depends_on:
      secrets: {condition: service_completed_successfully}

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    environment:
      # Anyone who reaches it may look, and nobody can log in to change it: the dashboard is the file.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/riclab.json
      # It calls nobody outside.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
    ports: ["127.0.0.1:${RICLAB_GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./deploy/monitoring/grafana-datasource.yml:/etc/grafana/provisioning/datasources/riclab.yml:ro
      - ./deploy/monitoring/grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/riclab.yml:ro
      - ./deploy/monitoring/dashboard.json:/etc/grafana/dashboards/riclab.json:ro
    depends_on: [prometheus]

volumes:
  prometheus-data:
