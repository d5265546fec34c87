# usage: soak [SECONDS]   one busy process beside a pre-fork service, 600 s by default
# shellcheck shell=bash disable=SC2154

configure_everything
ninja -C build --quiet tests/soak/soak tests/soak/soak-service
build/tests/soak/soak-service "${1:-600}" >build/soak-service.log &
status=0
build/tests/soak/soak "${1:-600}" || status=$?
wait $! || status=$?
cat build/soak-service.log
exit "$status"
