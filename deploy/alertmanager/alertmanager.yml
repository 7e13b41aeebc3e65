# Replace the two webhooks with your own receivers: mail, chat or a pager.
receivers:
  - name: on-call
    webhook_configs:
      - url: http://127.0.0.1:5001/on-call
  - name: shift
    webhook_configs:
      - url: http://127.0.0.1:5001/shift

route:
  receiver: shift
  # One fault raises several alarms on a line, and they go out as one message.
  group_by: [instance, line]
  group_wait: 15s
  group_interval: 1m
  repeat_interval: 8h
  routes:
    - matchers: [severity="critical"]
      receiver: on-call
      repeat_interval: 1h
    - matchers: [severity="info"]
      repeat_interval: 24h

inhibit_rules:
  # What a daemon said before it went down is old news.
  - source_matchers: [alertname="NirstreamDown"]
    target_matchers: [job="nirstream", alertname!="NirstreamDown"]
    equal: [instance]

  # Without the broker, nothing is known about the instrument.
  - source_matchers: [alarm="broker_down"]
    target_matchers: [alarm=~"no_spectra|bad_spectra|no_product|clock_skew"]
    equal: [instance, line]

  # Without usable spectra, these describe the past, or cannot be mended.
  - source_matchers: [alarm=~"broker_down|no_spectra|bad_spectra"]
    target_matchers: [alarm=~"out_of_spec|spectral_drift|lab_overdue"]
    equal: [instance, line]
