# usage: demo             run the examples for a few seconds, and show what they log
# shellcheck shell=bash disable=SC2154

need_packages "${library_packages[@]}" libdw1
configure build-demo -Dtool=disabled -Dman=disabled
echo "Building the library and the examples..."
ninja -C build-demo contrib/examples/{timers,stall,exampled,drive} >build-demo/demo.log ||
    { cat build-demo/demo.log >&2 && exit 1; }

examples=build-demo/contrib/examples
scratch=$(mktemp -d)
socket=$scratch/socket
# A job may have ended by itself, and then kill fails.
trap 'jobs -p | xargs -r kill 2>/dev/null || true; rm -rf "$scratch"' EXIT

cat <<TEXT

Running contrib/examples/timers.c, with its syslog lines sent here:
  LATMET=log=stderr

== END_TIMER3 warns about a slow call, and a latency timer gives its average each second
TEXT
LATMET=log=stderr $examples/timers 2>&1

settings='log=stderr; monitor=on; period=200ms; cause=on; stuck=1s; limit=off; request:limit=300ms'
cat <<TEXT

Starting the daemon contrib/examples/exampled.c, with settings that explain its stalls:
  LATMET='$settings'
TEXT
LATMET=$settings $examples/exampled "$socket" "$scratch/journal" 2>&1 &
daemon=$!

ask() { $examples/drive "$socket" "$@" >/dev/null; }
# The pause lets the daemon write the previous incident's lines before the next heading.
incident() { sleep 0.2 && printf '\n== %s\n' "$1"; }

incident 'A culprit: a backup holds the table while it waits for a peer, and a get queues behind it'
ask 'backup 1800' &
sleep 0.2
ask 'get cart'
wait $!

incident 'A request that computes, and the same request on a crowded CPU'
ask 'spin 400' 'starve 400'

incident 'A deadlock: two transfers take their locks in opposite orders'
ask transfer 2>/dev/null &
ask transfer 2>/dev/null &
answered=$($examples/drive "$socket" --load 1.6)
kill "$daemon"
wait "$daemon"
printf '\nThe other workers answered %s meanwhile, and the daemon has stopped.\n' "$answered"

settings='log=stderr; stack=on; stuck=500ms'
cat <<TEXT

Running contrib/examples/stall.c, which has one timer and is built with -DLATMET_WATCH_TIMERS:
  LATMET='$settings'

== A stall in code that nobody timed: the stack names the function
TEXT
LATMET=$settings $examples/stall 2>&1
