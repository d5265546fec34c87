# Scrapes `latmet serve` on each machine. Merge it into your own configuration, or try it with:
#   prometheus --config.file=prometheus.yml --web.listen-address=127.0.0.1:9090 \
#       --enable-feature=native-histograms
#
# From Prometheus 3.9 that feature flag does nothing. Uncomment scrape_native_histograms instead.
#
# With native histograms a percentile is within 5%. Without, the rules work too, but a percentile is
# only known to lie between two steps, such as 100 ms and 250 ms, and is never over 100 s.
#
# latmet listens on loopback by default. For a Prometheus on another machine, run
# `latmet serve --listen ADDRESS:19747`, and list each machine under `targets`.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - latmet.rules.yml

scrape_configs:
  - job_name: latmet
    metrics_path: /metrics/services
    # For Prometheus 3.9 and later. Prometheus 2 refuses to start with this key.
    # scrape_native_histograms: true
    static_configs:
      - targets: ["127.0.0.1:19747"]
