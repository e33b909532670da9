global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # One target: every API process reports the totals of the whole fleet.
  - job_name: reward-audit
    authorization:
      credentials_file: /run/secrets/metrics_key
    static_configs:
      - targets: ["api:8000"]
