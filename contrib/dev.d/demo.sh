# usage: demo             run the example daemon for a few seconds, and show what it logs
# shellcheck shell=bash disable=SC2154

need_packages "${library_packages[@]}"
configure build-demo -Dtool=disabled -Dman=disabled
echo "Building the library and the example daemon..."
ninja -C build-demo contrib/examples/exampled contrib/examples/drive >build-demo/demo.log ||
    { cat build-demo/demo.log >&2 && exit 1; }

examples=build-demo/contrib/examples
scratch=$(mktemp -d)
socket=$scratch/socket
trap 'jobs -p | xargs -r kill 2>/dev/null; rm -rf "$scratch"' EXIT

settings='log=stderr; monitor=on; cause=on; stuck=2s; serve_request:stuck=off; *request:limit=off'
cat <<TEXT

Starting contrib/examples/exampled.c, with its syslog lines sent here:
  LATMET='$settings'
Among ordinary requests, one spins for 0.4 s, two sleep for 1.2 s and 3.1 s, and one never returns.

TEXT
LATMET=$settings $examples/exampled "$socket" "$scratch/journal" 2>&1 &
daemon=$!

$examples/drive "$socket" wedge >/dev/null 2>&1 &
$examples/drive "$socket" 'spin 400' 'sleep 1200' 'sleep 3100' >/dev/null &
answered=$($examples/drive "$socket" --load 5.5)
kill "$daemon"
wait "$daemon"
printf '\nThe daemon answered %s, and has stopped.\n' "$answered"
