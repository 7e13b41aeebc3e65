# promtool test rules nirstream.rules.test.yml
rule_files: [nirstream.rules.yml]
evaluation_interval: 1m

tests:
  - name: an alarm is relayed at once with its severity, and ends when the daemon clears it
    interval: 1m
    input_series:
      - series: nirstream_alarm_active{job="nirstream", instance="a", line="belt1", product="pork", analyte="fat", alarm="residual_drift", severity="critical"}
        values: 0 1 0
      - series: up{job="nirstream", instance="a"}
        values: 1 1 1
      - series: up{job="nirstream", instance="b"}
        values: 0 0 0
    alert_rule_test:
      - {eval_time: 0m, alertname: NirstreamAlarm}
      - eval_time: 1m
        alertname: NirstreamAlarm
        exp_alerts:
          - exp_labels: {job: nirstream, instance: a, line: belt1, product: pork, analyte: fat, alarm: residual_drift, severity: critical}
            exp_annotations:
              summary: "belt1 pork fat: residual_drift"
              description: &cause The operator's page and `nirstream alarm list` give the cause.
              runbook: docs/runbook.md#residual_drift
      - {eval_time: 2m, alertname: NirstreamAlarm}

  - name: an alarm outlasts its daemon, until the daemon is back and says otherwise
    interval: 1m
    input_series:
      - series: nirstream_alarm_active{job="nirstream", instance="a", line="belt1", alarm="data_gap", severity="warning"}
        values: 1 stale _x19 0
      - series: up{job="nirstream", instance="a"}
        values: 1 0x19 1
    alert_rule_test:
      - eval_time: 20m
        alertname: NirstreamAlarm
        exp_alerts:
          - exp_labels: {job: nirstream, instance: a, line: belt1, alarm: data_gap, severity: warning}
            exp_annotations:
              summary: "belt1: data_gap"
              description: *cause
              runbook: docs/runbook.md#data_gap
      - {eval_time: 21m, alertname: NirstreamAlarm}

  - name: a daemon is down after a minute, and another job's target is not ours
    interval: 1m
    input_series:
      - {series: 'up{job="nirstream", instance="a"}', values: 1 0 1 0 0 1 1}
      - {series: 'up{job="node", instance="a"}', values: 0x6}
    alert_rule_test:
      - {eval_time: 1m, alertname: NirstreamDown}
      - eval_time: 4m
        alertname: NirstreamDown
        exp_alerts:
          - exp_labels: {job: nirstream, instance: a, severity: critical}
            exp_annotations:
              summary: The daemon at a does not answer
              description: Its lines may have no predictions, and none of their alarms can come.
              runbook: docs/runbook.md#nirstreamdown
      - {eval_time: 6m, alertname: NirstreamNotScraped}

  - name: a missing job is noticed
    interval: 1m
    input_series:
      - {series: 'up{job="node", instance="a"}', values: 1x6}
    alert_rule_test:
      - {eval_time: 4m, alertname: NirstreamNotScraped}
      - eval_time: 5m
        alertname: NirstreamNotScraped
        exp_alerts:
          - exp_labels: {job: nirstream, severity: critical}
            exp_annotations:
              summary: Prometheus has no target in the job nirstream
              description: No alarm of any line can come by this route.
              runbook: docs/runbook.md#nirstreamnotscraped

  - name: the third restart is one too many
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="nirstream", instance="a"}', values: 1 2 3 4x40}
    alert_rule_test:
      - {eval_time: 2m, alertname: NirstreamRestarting}
      - eval_time: 3m
        alertname: NirstreamRestarting
        exp_alerts:
          - exp_labels: {job: nirstream, instance: a, severity: warning}
            exp_annotations:
              summary: The daemon at a keeps restarting
              description: It has started 3 times in 30 minutes.
              runbook: docs/runbook.md#nirstreamrestarting
      - {eval_time: 40m, alertname: NirstreamRestarting}

  - name: a refused reload that nobody mends
    interval: 1m
    input_series:
      - {series: 'nirstream_reload_failed{job="nirstream", instance="a"}', values: 1x10}
      - {series: 'nirstream_reload_failed{job="nirstream", instance="b"}', values: 1x5 0x5}
    alert_rule_test:
      - eval_time: 10m
        alertname: NirstreamReloadFailed
        exp_alerts:
          - exp_labels: {job: nirstream, instance: a, severity: warning}
            exp_annotations:
              summary: The daemon at a refused its new configuration
              description: The old one is in force, and the next start may fail.
              runbook: docs/runbook.md#nirstreamreloadfailed

  - name: a growing lag, but not one that shrinks or that the broker's absence explains
    interval: 1m
    input_series:
      - {series: 'nirstream_lag_seconds{job="nirstream", line="slow"}', values: 0+30x10}
      - {series: 'nirstream_lag_seconds{job="nirstream", line="gaining"}', values: 9000-500x10}
      - {series: 'nirstream_lag_seconds{job="nirstream", line="cut"}', values: 0+60x10}
      - {series: 'nirstream_broker_connected{job="nirstream", line="slow"}', values: 1x10}
      - {series: 'nirstream_broker_connected{job="nirstream", line="gaining"}', values: 1x10}
      - {series: 'nirstream_broker_connected{job="nirstream", line="cut"}', values: 0x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: NirstreamFallingBehind
        exp_alerts:
          - exp_labels: {job: nirstream, line: slow, severity: critical}
            exp_annotations:
              summary: "slow: spectra wait at the broker"
              description: Results are up to 5m 0s late, and not catching up.
              runbook: docs/runbook.md#nirstreamfallingbehind

  - name: a route that keeps failing, but not one that gets through in between
    interval: 1m
    input_series:
      - {series: 'nirstream_notifications_total{job="nirstream", instance="a", route="mail", outcome="failed"}', values: 0+1x15}
      - {series: 'nirstream_notifications_total{job="nirstream", instance="a", route="mail", outcome="sent"}', values: 7x15}
      - {series: 'nirstream_notifications_total{job="nirstream", instance="a", route="chat", outcome="failed"}', values: 0+1x15}
      - {series: 'nirstream_notifications_total{job="nirstream", instance="a", route="chat", outcome="sent"}', values: 0+1x15}
    alert_rule_test:
      - eval_time: 15m
        alertname: NirstreamNotificationsFailing
        exp_alerts:
          - exp_labels: {job: nirstream, instance: a, route: mail, severity: warning}
            exp_annotations:
              summary: The notification route mail fails
              description: Its alarms wait in the daemon at a.
              runbook: docs/runbook.md#nirstreamnotificationsfailing

  - name: one line on two daemons, but not one name at two sites
    interval: 1m
    input_series:
      - {series: 'nirstream_health{job="nirstream", instance="a", line="belt1"}', values: 0x5}
      - {series: 'nirstream_health{job="nirstream", instance="b", line="belt1"}', values: 0x5}
      - {series: 'nirstream_health{job="nirstream", instance="c", line="mill", site="north"}', values: 0x5}
      - {series: 'nirstream_health{job="nirstream", instance="d", line="mill", site="south"}', values: 0x5}
    alert_rule_test:
      - eval_time: 5m
        alertname: NirstreamLineServedTwice
        exp_alerts:
          - exp_labels: {job: nirstream, line: belt1, severity: warning}
            exp_annotations:
              summary: "belt1: 2 daemons serve this line"
              description: Each spectrum may get several results, and they may differ.
              runbook: docs/runbook.md#nirstreamlineservedtwice

  - name: results that pile up or stay, but not those of a busy daemon
    interval: 1m
    input_series:
      - {series: 'nirstream_outbox_results{job="nirstream", instance="a"}', values: 1+60x12}
      - {series: 'nirstream_outbox_results{job="nirstream", instance="b"}', values: 9 4 7 3 8 2 9 4 7 3 8 2 9}
    alert_rule_test:
      - eval_time: 12m
        alertname: NirstreamResultsWaiting
        exp_alerts:
          - exp_labels: {job: nirstream, instance: a, severity: critical}
            exp_annotations:
              summary: The daemon at a cannot publish its results
              description: They are stored, but nothing that reads the broker gets them.
              runbook: docs/runbook.md#nirstreamresultswaiting
