# Rules for /metrics/services, with native histograms or without. Each machine has a set of series
# for each service, labelled daemon, and the first group adds them up over the fleet. The alerts'
# thresholds are starting points.
groups:
  - name: latmet-fleet
    rules:
      - record: daemon_timer:latmet_duration_seconds:p99_5m
        expr: >
          histogram_quantile(0.99, sum by (daemon, timer) (rate(latmet_duration_seconds[5m])))
          or
          histogram_quantile(0.99,
            sum by (daemon, timer, le) (rate(latmet_duration_seconds_bucket[5m])))

      - record: daemon_timer:latmet_calls:rate5m
        expr: >
          sum by (daemon, timer) (
            histogram_count(rate(latmet_duration_seconds[5m]))
            or rate(latmet_duration_seconds_count[5m]))

      - record: daemon_timer:latmet_slow_calls:rate5m
        expr: sum by (daemon, timer) (rate(latmet_slow_calls_total[5m]))

      - record: daemon_timer:latmet_failed_calls:rate5m
        expr: sum by (daemon, timer) (rate(latmet_failed_calls_total[5m]))

      - record: daemon_timer:latmet_oldest_open_seconds:max
        expr: max by (daemon, timer) (latmet_oldest_open_seconds)

      # A row has no series until its first call, and increase() misses what a series starts with.
      # So the next two take all the calls of a row that is new, which these are: rows that an
      # earlier scrape of their machine did not have.
      - record: timer:latmet_slow_calls:new10m
        expr: >
          latmet_slow_calls_total
          and (
            count_over_time(latmet_slow_calls_total[10m])
            < on (job, instance) group_left () sum_over_time(up[10m]))
          unless last_over_time(latmet_slow_calls_total[5m] offset 10m)

      - record: daemon_timer:latmet_slow_calls:increase10m
        expr: >
          sum by (daemon, timer) (
            timer:latmet_slow_calls:new10m or increase(latmet_slow_calls_total[10m]))

      - record: daemon_timer:latmet_calls:increase10m
        expr: >
          sum by (daemon, timer) (
            (histogram_count(latmet_duration_seconds) or latmet_duration_seconds_count)
              and timer:latmet_slow_calls:new10m
            or histogram_count(increase(latmet_duration_seconds[10m]))
            or increase(latmet_duration_seconds_count[10m]))

      - record: daemon_timer:latmet_slow_calls:ratio10m
        expr: daemon_timer:latmet_slow_calls:increase10m / daemon_timer:latmet_calls:increase10m

      # A call is slow by its own row's limit, so one threshold suits every timer. A row is left
      # out while one directly inside it is slow too.
      - alert: LatmetManySlowCalls
        expr: >
          daemon_timer:latmet_slow_calls:ratio10m > 0.01
          unless on (daemon, timer)
          label_replace(
            label_replace(daemon_timer:latmet_slow_calls:ratio10m{timer=~".+/.+"} > 0.01,
              "inner", "$1", "timer", "(.+)"),
            "timer", "$1", "timer", "(.+)/[^/]+")
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the calls of {{ $labels.timer }} in
            {{ $labels.daemon }} are slow.

      - alert: LatmetHighP99
        expr: >
          daemon_timer:latmet_duration_seconds:p99_5m > 1
          unless daemon_timer:latmet_slow_calls:ratio10m > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            The fleet's p99 of {{ $labels.timer }} in {{ $labels.daemon }} is
            {{ $value | humanizeDuration }}.

  # Each of these is one alert for a service, however many threads and workers are caught.
  - name: latmet-services
    rules:
      - alert: LatmetDeadlock
        expr: latmet_deadlocks > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.daemon }} on {{ $labels.instance }} is deadlocked."
          description: Run `latmet report {{ $labels.daemon }}` there to see the threads.

      # A call is stuck by its row's `stuck` setting, so one with stuck=off never is.
      - alert: LatmetStuckCall
        expr: >
          sum without (timer) (latmet_stuck_calls) > 0
          unless latmet_deadlocks > 0
          unless ignoring (state) latmet_processes{state=~"stopped|mute"} > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.daemon }} on {{ $labels.instance }} has {{ $value }} stuck call(s)."
          description: Run `latmet top {{ $labels.daemon }}` there to see what they wait for.

      # SIGSTOP, a frozen container, or a hang in the loop that calls latmet_tick.
      - alert: LatmetDaemonStopped
        expr: >
          sum without (state) (latmet_processes{state="stopped"}) > 0
          unless latmet_deadlocks > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $value }} process(es) of {{ $labels.daemon }} on {{ $labels.instance }} exist and
            have stopped publishing.

      # It lasts until five minutes after the last crash, or for as long as nothing takes its place.
      - alert: LatmetDaemonCrashed
        expr: sum without (state) (latmet_processes{state="dead"}) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.daemon }} on {{ $labels.instance }} has crashed or been killed."
          description: Run `latmet report {{ $labels.daemon }}` there to see what it was doing.

      # As when systemd deletes the files of a unit with DynamicUser=yes, however it ended.
      - alert: LatmetDaemonVanished
        expr: >
          sum without (state) (last_over_time(latmet_processes{state!="dead"}[15m])) > 0
          unless on (job, instance, daemon) latmet_processes
          and on (job, instance) up == 1
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.daemon }} on {{ $labels.instance }} has gone, with its files."

      - alert: LatmetDaemonMute
        expr: sum without (state) (latmet_processes{state="mute"}) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.daemon }} on {{ $labels.instance }} can no longer publish."
          description: Run `latmet list` there to see why.

      # Without this, a server that is down would silence the other alerts.
      - alert: LatmetServeDown
        expr: up{job="latmet"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: latmet serve on {{ $labels.instance }} does not answer.
