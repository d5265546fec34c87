# Each process has series of its own, labelled with daemon, pid and run. The recording rules add
# them up over the fleet, for each daemon and timer. The alerts' thresholds are starting points.
groups:
  - name: latmet-fleet
    rules:
      - record: daemon_timer:latmet_duration_seconds:p99_5m
        expr: >
          histogram_quantile(0.99,
            sum by (daemon, timer, le) (rate(latmet_duration_seconds_bucket[5m])))

      - record: daemon_timer:latmet_calls:rate5m
        expr: sum by (daemon, timer) (rate(latmet_duration_seconds_count[5m]))

      - record: daemon_timer:latmet_slow_calls:rate5m
        expr: sum by (daemon, timer) (rate(latmet_slow_calls_total[5m]))

      - record: daemon_timer:latmet_oldest_open_seconds:max
        expr: max by (daemon, timer) (latmet_oldest_open_seconds)

      - alert: LatmetHighP99
        expr: daemon_timer:latmet_duration_seconds:p99_5m > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            The fleet's p99 of {{ $labels.timer }} in {{ $labels.daemon }} is
            {{ $value | humanizeDuration }}.

      # A call is slow by its own row's limit, so one threshold suits every timer.
      - alert: LatmetManySlowCalls
        expr: daemon_timer:latmet_slow_calls:rate5m / daemon_timer:latmet_calls:rate5m > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the calls of {{ $labels.timer }} in
            {{ $labels.daemon }} are slow.

      # Leave out the timers that are meant to stay open, as in {timer!~"main_loop|watch/.*"}.
      - alert: LatmetStuckCall
        expr: latmet_oldest_open_seconds > 60
        labels:
          severity: critical
        annotations:
          summary: >-
            A call of {{ $labels.timer }} in {{ $labels.daemon }} on {{ $labels.instance }} has
            been open for {{ $value | humanizeDuration }}.
          description: Run `latmet top {{ $labels.pid }}` there to see its label and thread.

      # Without this, a server that is down would silence the other alerts.
      - alert: LatmetServeDown
        expr: up{job="latmet"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: latmet serve on {{ $labels.instance }} does not answer.
