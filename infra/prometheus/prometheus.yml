# An example. Make the token with: tidebell token create prometheus --role read > tidebell.token
rule_files: [alerts.yml]

scrape_configs:
  - job_name: tidebell
    scrape_interval: 30s
    authorization:
      credentials_file: tidebell.token
    static_configs:
      - targets: ["127.0.0.1:8460"]
