# usage: external         run the tests that need a browser, Prometheus, nginx and systemd
# shellcheck shell=bash

need_packages chromium chromium-driver fonts-dejavu-core make nginx nginx-dev poppler-utils \
    prometheus prometheus-node-exporter libdevel-nytprof-perl systemd
configure_everything
run_suites build --suite external "$@"
