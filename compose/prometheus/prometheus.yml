global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: weir-dispatcher
    authorization: &token
      # Service discovery in Prometheus 2.42 has no default for it.
      type: Bearer
      credentials_file: /run/secrets/metrics-token
    static_configs:
      - targets: ["dispatcher-1:8080", "dispatcher-2:8080"]

  - job_name: weir-worker
    authorization: *token
    http_sd_configs:
      # This name leads to whichever dispatchers are running.
      - url: http://dispatcher:8080/metrics/targets
        refresh_interval: 15s
        authorization: *token
