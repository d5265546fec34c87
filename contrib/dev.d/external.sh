# usage: external         run the tests that need a browser, Prometheus and systemd
# shellcheck shell=bash

need_packages chromium chromium-driver fonts-dejavu-core poppler-utils prometheus-node-exporter \
    libdevel-nytprof-perl systemd
configure_everything
run_suites build --suite external "$@"
