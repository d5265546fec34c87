# usage: test [OPTIONS]   build and run the tests; the options go to `meson test`
# shellcheck shell=bash

configure_everything
run_suites build --no-suite external --no-suite released "$@"
