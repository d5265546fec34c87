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
# A job may have ended by itself, and then kill fails.
trap 'jobs -p | xargs -r kill 2>/dev/null || true; rm -rf "$scratch"' EXIT

settings='log=stderr; monitor=on; period=200ms; cause=on; stuck=1s; limit=off; request:limit=300ms'
cat <<TEXT

Starting contrib/examples/exampled.c, with its syslog lines sent here:
  LATMET='$settings'
TEXT
LATMET=$settings $examples/exampled "$socket" "$scratch/journal" 2>&1 &
daemon=$!

ask() { $examples/drive "$socket" "$@" >/dev/null; }
# The pause lets the last incident's lines come first.
incident() { sleep 0.2 && printf '\n== %s\n' "$1"; }

incident 'A request that computes, and the same on a crowded CPU'
ask 'put cart 3' 'spin 400' 'starve 400'

incident 'A slow peer'
ask 'fetch 700'

incident 'A backup holds the table while it waits for that peer, and a get queues behind it'
ask 'backup 1800' &
sleep 0.2
ask 'get cart'
wait $!

incident 'Two transfers take their locks in opposite orders'
ask transfer 2>/dev/null &
ask transfer 2>/dev/null &
answered=$($examples/drive "$socket" --load 1.6)
kill "$daemon"
wait "$daemon"
printf '\nThe other workers answered %s meanwhile, and the daemon has stopped.\n' "$answered"
