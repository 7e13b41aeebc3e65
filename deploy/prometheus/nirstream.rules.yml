# The daemon decides its alarms, with their limits, delays and severities, and one rule relays them
# all. The others say what the daemon cannot, or has no alarm for.
groups:
  - name: nirstream
    rules:
      # While a daemon is down, its alarms stay as they were. They would otherwise be announced as
      # resolved, though nothing has been mended.
      - alert: NirstreamAlarm
        expr: |
          nirstream_alarm_active{job="nirstream"} == 1
          or (
            max without (alertname, alertstate) (ALERTS{alertname="NirstreamAlarm"})
            and on (job, instance) up == 0
          )
        annotations:
          summary: >-
            {{ $labels.line }}{{ with $labels.product }} {{ . }}{{ end }}{{ with $labels.analyte }}
            {{ . }}{{ end }}: {{ $labels.alarm }}
          description: The operator's page and `nirstream alarm list` give the cause.
          runbook: docs/runbook.md#{{ $labels.alarm }}

      # A restart or an upgrade takes less than this.
      - alert: NirstreamDown
        expr: up{job="nirstream"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The daemon at {{ $labels.instance }} does not answer
          description: Its lines may have no predictions, and none of their alarms can come.
          runbook: docs/runbook.md#nirstreamdown

      # Longer than a fresh Prometheus takes for its first scrape.
      - alert: NirstreamNotScraped
        expr: absent(up{job="nirstream"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus has no target in the job nirstream
          description: No alarm of any line can come by this route.
          runbook: docs/runbook.md#nirstreamnotscraped

      # systemd restarts it too quickly for NirstreamDown. Once or twice is someone at work.
      - alert: NirstreamRestarting
        expr: changes(process_start_time_seconds{job="nirstream"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The daemon at {{ $labels.instance }} keeps restarting
          description: It has started {{ $value }} times in 30 minutes.
          runbook: docs/runbook.md#nirstreamrestarting

      # Time for whoever made the mistake to mend it.
      - alert: NirstreamReloadFailed
        expr: nirstream_reload_failed{job="nirstream"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The daemon at {{ $labels.instance }} refused its new configuration
          description: The old one is in force, and the next start may fail.
          runbook: docs/runbook.md#nirstreamreloadfailed

      # The lag is normally under 3 s. One that shrinks is a backlog being worked off.
      - alert: NirstreamFallingBehind
        expr: |
          nirstream_lag_seconds{job="nirstream"} > 60
          and deriv(nirstream_lag_seconds[2m]) >= 0
          and nirstream_broker_connected == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.line }}: spectra wait at the broker"
          description: Results are up to {{ $value | humanizeDuration }} late, and not catching up.
          runbook: docs/runbook.md#nirstreamfallingbehind

      # Those of a working daemon come and go, and so their number sometimes falls. Its
      # own alarm may be stuck behind them.
      - alert: NirstreamResultsWaiting
        expr: |
          min_over_time(nirstream_outbox_results{job="nirstream"}[5m]) > 0
          and resets(nirstream_outbox_results[5m]) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The daemon at {{ $labels.instance }} cannot publish its results
          description: They are stored, but nothing that reads the broker gets them.
          runbook: docs/runbook.md#nirstreamresultswaiting

      # The daemon tries again at least every 2 minutes, so a failing route never rests for 5.
      - alert: NirstreamNotificationsFailing
        expr: |
          sum without (outcome) (
            increase(nirstream_notifications_total{job="nirstream", outcome="failed"}[5m])
          ) > 0
          unless ignoring (outcome) increase(nirstream_notifications_total{outcome="sent"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The notification route {{ $labels.route }} fails
          description: Its alarms wait in the daemon at {{ $labels.instance }}.
          runbook: docs/runbook.md#nirstreamnotificationsfailing

      # Time to move a line from one daemon to another. Sites that use the same line names tell
      # their targets apart by a label, such as `site`.
      - alert: NirstreamLineServedTwice
        expr: count without (instance) (nirstream_health{job="nirstream"}) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.line }}: {{ $value }} daemons serve this line"
          description: Each spectrum may get several results, and they may differ.
          runbook: docs/runbook.md#nirstreamlineservedtwice
