apiVersion: 1
datasources:
  - name: nirstream
    uid: nirstream
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      # Prometheus' scrape_interval, from which Grafana works out $__rate_interval.
      timeInterval: 15s
