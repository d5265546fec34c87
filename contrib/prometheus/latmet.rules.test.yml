# promtool test rules latmet.rules.test.yml
#
# promtool cannot make native histograms, so tests/live/prometheus.cpp gives those to a server.
rule_files:
  - latmet.rules.yml

evaluation_interval: 1m
group_eval_order: [latmet-fleet, latmet-services]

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
      - { alertname: LatmetHighP99, eval_time: 15m, exp_alerts: [] }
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

  - name: a high p99 is reported where the limit is higher still
    interval: 1m
    input_series:
      - series: latmet_duration_seconds_bucket{job="latmet", instance="n1", daemon="d", timer="rpc", le="1"}
        values: 0x20
      - series: latmet_duration_seconds_bucket{job="latmet", instance="n1", daemon="d", timer="rpc", le="2.5"}
        values: 0+60x20
      - series: latmet_duration_seconds_bucket{job="latmet", instance="n1", daemon="d", timer="rpc", le="+Inf"}
        values: 0+60x20
      - series: latmet_duration_seconds_count{job="latmet", instance="n1", daemon="d", timer="rpc"}
        values: 0+60x20
      - series: latmet_slow_calls_total{job="latmet", instance="n1", daemon="d", timer="rpc"}
        values: 0x20
    promql_expr_test:
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{ labels: '{alertname="LatmetHighP99", timer="rpc"}', value: 1 }]

  - name: a rare row's very first calls are slow, and so is the row round it
    interval: 1m
    input_series:
      - series: up{job="latmet", instance="n1"}
        values: 1x30
      - series: latmet_duration_seconds_count{job="latmet", instance="n1", daemon="d", timer="job"}
        values: _ _ _ 2x27
      - series: latmet_slow_calls_total{job="latmet", instance="n1", daemon="d", timer="job"}
        values: _ _ _ 2x27
      - series: latmet_duration_seconds_count{job="latmet", instance="n1", daemon="d", timer="job/fsync"}
        values: _ _ _ 2x27
      - series: latmet_slow_calls_total{job="latmet", instance="n1", daemon="d", timer="job/fsync"}
        values: _ _ _ 2x27
      - series: latmet_duration_seconds_count{job="latmet", instance="n1", daemon="d", timer="job/lock"}
        values: _ _ _ 2x27
      - series: latmet_slow_calls_total{job="latmet", instance="n1", daemon="d", timer="job/lock"}
        values: _ _ _ 0x27
    promql_expr_test:
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: [{ labels: '{alertname="LatmetManySlowCalls", timer="job/fsync"}', value: 1 }]
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples: [{ labels: '{alertname="LatmetManySlowCalls", timer="job/fsync"}', value: 1 }]
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: []

  - name: a rare row that was quick has its first slow call
    interval: 1m
    input_series:
      - series: up{job="latmet", instance="n1"}
        values: 1x30
      - series: latmet_duration_seconds_count{job="latmet", instance="n1", daemon="d", timer="job"}
        values: 5x14 6x15
      - series: latmet_slow_calls_total{job="latmet", instance="n1", daemon="d", timer="job"}
        values: 0x14 1x15
    promql_expr_test:
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples: [{ labels: '{alertname="LatmetManySlowCalls", timer="job"}', value: 1 }]
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 26m
        exp_samples: []

  - name: slow calls from before the first scrape are not new, nor after a failed scrape or a gap
    interval: 1m
    input_series:
      - series: up{job="latmet", instance="n1"}
        values: 1x4 0 1x25
      - series: latmet_duration_seconds_count{job="latmet", instance="n1", daemon="d", timer="job"}
        values: 2x4 stale 2x14 stale 2x9
      - series: latmet_slow_calls_total{job="latmet", instance="n1", daemon="d", timer="job"}
        values: 2x4 stale 2x14 stale 2x9
    promql_expr_test:
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples: []
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 24m
        exp_samples: []

  - name: a holder and thirty victims are one alert, which ends with them
    interval: 1m
    input_series:
      - series: latmet_stuck_calls{job="latmet", instance="n1", daemon="d", timer="holder"}
        values: 0 1 1 1 0
      - series: latmet_stuck_calls{job="latmet", instance="n1", daemon="d", timer="rpc"}
        values: 0 0 30 30 0
      - series: latmet_deadlocks{job="latmet", instance="n1", daemon="d"}
        values: 0x4
    promql_expr_test:
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: [{ labels: '{alertname="LatmetStuckCall"}', value: 1 }]
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
    alert_rule_test:
      - alertname: LatmetStuckCall
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, job: latmet, instance: n1, daemon: d }
            exp_annotations:
              summary: d on n1 has 31 stuck call(s).
              description: Run `latmet top d` there to see what they wait for.

  - name: a call with stuck=off may stay open
    interval: 1m
    input_series:
      - series: latmet_oldest_open_seconds{job="latmet", instance="n1", daemon="d", timer="poll"}
        values: 0+60x10
      - series: latmet_stuck_calls{job="latmet", instance="n1", daemon="d", timer="poll"}
        values: 0x10
    promql_expr_test:
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []

  - name: four deadlocked threads are one alert
    interval: 1m
    input_series:
      - series: latmet_stuck_calls{job="latmet", instance="n1", daemon="d", timer="a"}
        values: 0 2x9
      - series: latmet_stuck_calls{job="latmet", instance="n1", daemon="d", timer="b"}
        values: 0 2x9
      - series: latmet_deadlocks{job="latmet", instance="n1", daemon="d"}
        values: 0 1x9
    promql_expr_test:
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 0m
        exp_samples: []
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{ labels: '{alertname="LatmetDeadlock"}', value: 1 }]

  - name: a stopped daemon is one alert, whatever it last published
    interval: 1m
    input_series:
      - series: up{job="latmet", instance="n1"}
        values: 1x30
      - series: latmet_processes{job="latmet", instance="n1", daemon="d", state="live"}
        values: 2 0x9
      - series: latmet_processes{job="latmet", instance="n1", daemon="d", state="stopped"}
        values: 0 2x9
      - series: latmet_stuck_calls{job="latmet", instance="n1", daemon="d", timer="rpc"}
        values: 0 1x9
    promql_expr_test:
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{ labels: '{alertname="LatmetDaemonStopped"}', value: 1 }]

  - name: a crash is one alert
    interval: 1m
    input_series:
      - series: up{job="latmet", instance="n1"}
        values: 1x30
      - series: latmet_processes{job="latmet", instance="n1", daemon="d", state="live"}
        values: 2 0x9
      - series: latmet_processes{job="latmet", instance="n1", daemon="d", state="dead"}
        values: 0 2x9
    promql_expr_test:
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 0m
        exp_samples: []
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{ labels: '{alertname="LatmetDaemonCrashed"}', value: 1 }]

  - name: a clean exit is none, nor is it when its files go
    interval: 1m
    input_series:
      - series: up{job="latmet", instance="n1"}
        values: 1x30
      - series: latmet_processes{job="latmet", instance="n1", daemon="d", state="live"}
        values: 2 0 0 stale
      - series: latmet_processes{job="latmet", instance="n1", daemon="d", state="dead"}
        values: 0 0 0 stale
    promql_expr_test:
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples: []

  - name: a running daemon vanishes with its files
    interval: 1m
    input_series:
      - series: up{job="latmet", instance="n1"}
        values: 1x30
      - series: latmet_processes{job="latmet", instance="n1", daemon="d", state="live"}
        values: 1 1 stale
      - series: latmet_processes{job="latmet", instance="n1", daemon="d", state="dead"}
        values: 0 0 stale
    promql_expr_test:
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{ labels: '{alertname="LatmetDaemonVanished"}', value: 1 }]
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: a daemon cannot publish
    interval: 1m
    input_series:
      - series: up{job="latmet", instance="n1"}
        values: 1x30
      - series: latmet_processes{job="latmet", instance="n1", daemon="d", state="live"}
        values: 1 0x9
      - series: latmet_processes{job="latmet", instance="n1", daemon="d", state="mute"}
        values: 0 1x9
    promql_expr_test:
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{ labels: '{alertname="LatmetDaemonMute"}', value: 1 }]

  - name: a server that is down makes no daemon vanish
    interval: 1m
    input_series:
      - series: up{job="latmet", instance="n1"}
        values: 1 0x10
      - series: latmet_processes{job="latmet", instance="n1", daemon="d", state="live"}
        values: 1 stale
    promql_expr_test:
      - expr: count by (alertname, timer) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples: [{ labels: '{alertname="LatmetServeDown"}', value: 1 }]
