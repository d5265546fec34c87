# usage: sweep [OPTIONS] [PATTERNS]   a small service under every fault of its files and its machine
# shellcheck shell=bash

configure_everything
ninja -C build --quiet src/tool/latmet tests/sweep/sweep tests/sweep/sweep-host
# Without root, the cases that change their user are skipped.
build/tests/sweep/sweep "$@"
