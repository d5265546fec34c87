# promtool test rules latmet.rules.test.yml
rule_files:
  - latmet.rules.yml

evaluation_interval: 1m

tests:
  # Each minute n1 makes 5,760 quick calls, and n2 makes 120 quick ones and 120 slow ones. The
  # fleet's p99 is half way through the slow ones' bucket, which is neither machine's own p99.
  - name: the fleet is added up before the percentile is taken
    interval: 1m
    input_series:
      - series: latmet_duration_seconds_bucket{instance="n1", daemon="d", timer="rpc", le="1"}
        values: 0+5760x20
      - series: latmet_duration_seconds_bucket{instance="n1", daemon="d", timer="rpc", le="2.5"}
        values: 0+5760x20
      - series: latmet_duration_seconds_bucket{instance="n1", daemon="d", timer="rpc", le="+Inf"}
        values: 0+5760x20
      - series: latmet_duration_seconds_count{instance="n1", daemon="d", timer="rpc"}
        values: 0+5760x20
      - series: latmet_slow_calls_total{instance="n1", daemon="d", timer="rpc"}
        values: 0x20
      - series: latmet_duration_seconds_bucket{instance="n2", daemon="d", timer="rpc", le="1"}
        values: 0+120x20
      - series: latmet_duration_seconds_bucket{instance="n2", daemon="d", timer="rpc", le="2.5"}
        values: 0+240x20
      - series: latmet_duration_seconds_bucket{instance="n2", daemon="d", timer="rpc", le="+Inf"}
        values: 0+240x20
      - series: latmet_duration_seconds_count{instance="n2", daemon="d", timer="rpc"}
        values: 0+240x20
      - series: latmet_slow_calls_total{instance="n2", daemon="d", timer="rpc"}
        values: 0+120x20
    promql_expr_test:
      - expr: daemon_timer:latmet_duration_seconds:p99_5m
        eval_time: 10m
        exp_samples:
          - labels: daemon_timer:latmet_duration_seconds:p99_5m{daemon="d", timer="rpc"}
            value: 1.75
      - expr: daemon_timer:latmet_calls:rate5m
        eval_time: 10m
        exp_samples:
          - labels: daemon_timer:latmet_calls:rate5m{daemon="d", timer="rpc"}
            value: 100
      - expr: daemon_timer:latmet_slow_calls:rate5m
        eval_time: 10m
        exp_samples:
          - labels: daemon_timer:latmet_slow_calls:rate5m{daemon="d", timer="rpc"}
            value: 2
    alert_rule_test:
      - { alertname: LatmetHighP99, eval_time: 5m, exp_alerts: [] }
      - { alertname: LatmetManySlowCalls, eval_time: 5m, exp_alerts: [] }
      - alertname: LatmetHighP99
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, daemon: d, timer: rpc }
            exp_annotations:
              summary: The fleet's p99 of rpc in d is 1.75s.
      - alertname: LatmetManySlowCalls
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, daemon: d, timer: rpc }
            exp_annotations:
              summary: 2% of the calls of rpc in d are slow.

  - name: a healthy timer and an idle one raise nothing
    interval: 1m
    input_series:
      - series: latmet_duration_seconds_bucket{daemon="d", timer="rpc", le="1"}
        values: 0+999x20
      - series: latmet_duration_seconds_bucket{daemon="d", timer="rpc", le="+Inf"}
        values: 0+1000x20
      - series: latmet_duration_seconds_count{daemon="d", timer="rpc"}
        values: 0+1000x20
      - series: latmet_slow_calls_total{daemon="d", timer="rpc"}
        values: 0+1x20
      - series: latmet_duration_seconds_bucket{daemon="d", timer="idle", le="1"}
        values: 0x20
      - series: latmet_duration_seconds_bucket{daemon="d", timer="idle", le="+Inf"}
        values: 7x20
      - series: latmet_duration_seconds_count{daemon="d", timer="idle"}
        values: 7x20
      - series: latmet_slow_calls_total{daemon="d", timer="idle"}
        values: 7x20
      - series: up{job="latmet", instance="n1"}
        values: 1x20
    alert_rule_test:
      - { alertname: LatmetHighP99, eval_time: 15m, exp_alerts: [] }
      - { alertname: LatmetManySlowCalls, eval_time: 15m, exp_alerts: [] }
      - { alertname: LatmetServeDown, eval_time: 15m, exp_alerts: [] }

  - name: a stuck call names its process, and the alert ends with the call
    interval: 1m
    input_series:
      - series: latmet_oldest_open_seconds{instance="n1", daemon="d", pid="812", timer="rpc"}
        values: 30 90 150 stale
      - series: latmet_oldest_open_seconds{instance="n2", daemon="d", pid="77", timer="rpc"}
        values: 0.5x4
    promql_expr_test:
      - expr: daemon_timer:latmet_oldest_open_seconds:max
        eval_time: 2m
        exp_samples:
          - labels: daemon_timer:latmet_oldest_open_seconds:max{daemon="d", timer="rpc"}
            value: 150
    alert_rule_test:
      - { alertname: LatmetStuckCall, eval_time: 0m, exp_alerts: [] }
      - alertname: LatmetStuckCall
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical, instance: n1, daemon: d, pid: "812", timer: rpc }
            exp_annotations:
              summary: A call of rpc in d on n1 has been open for 1m 30s.
              description: Run `latmet top 812` there to see its label and thread.
      - { alertname: LatmetStuckCall, eval_time: 4m, exp_alerts: [] }

  - name: a server that stays down is reported
    interval: 1m
    input_series:
      - series: up{job="latmet", instance="n1"}
        values: 1 0x10
    alert_rule_test:
      - { alertname: LatmetServeDown, eval_time: 3m, exp_alerts: [] }
      - alertname: LatmetServeDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: warning, job: latmet, instance: n1 }
            exp_annotations:
              summary: latmet serve on n1 does not answer.
