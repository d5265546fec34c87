# Scrapes `latmet serve` on each machine. Merge it into your own configuration, or try it with:
#   prometheus --config.file=prometheus.yml --web.listen-address=127.0.0.1:9090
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
    static_configs:
      - targets: ["127.0.0.1:19747"]
