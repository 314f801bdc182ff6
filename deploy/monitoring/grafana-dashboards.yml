apiVersion: 1
providers:
  - name: riclab
    type: file
    options: {path: /etc/grafana/dashboards}
