# Complete as it is. For a Prometheus that you already have, take the job and the rule file.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - nirstream.rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [127.0.0.1:9093]

scrape_configs:
  # The rules go by this name.
  - job_name: nirstream
    static_configs:
      # One target a daemon. One on another computer needs `http.host` in its configuration, and
      # `http.names` if the target is neither an IP address nor its bare host name.
      - targets: [127.0.0.1:17800]
