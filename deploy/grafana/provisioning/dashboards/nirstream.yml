apiVersion: 1
providers:
  - name: nirstream
    folder: nirstream
    type: file
    options:
      path: /etc/grafana/dashboards/nirstream
