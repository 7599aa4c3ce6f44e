scrape_configs:
  - job_name: sonde
    scrape_interval: 15s
    scheme: https
    tls_config:
      ca_file: /data/sonde/secrets/server.crt
    authorization:
      credentials_file: /data/sonde/secrets/tokens/prometheus.read
    static_configs:
      - targets: [sonde:8080]
