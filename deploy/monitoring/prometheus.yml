global:
  scrape_interval: 5s

scrape_configs:
  - job_name: riclab
    authorization:
      credentials_file: /secrets/api/token
    static_configs:
      - targets: ["smo:8080"]
