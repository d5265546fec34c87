# usage: released [VERSIONS]  run the tests of earlier releases on today's library and command
# shellcheck shell=bash disable=SC2154

[ $# -gt 0 ] || set -- 0.1.0 0.2.0 0.3.0
for version; do
    [ -n "${release_commits[$version]:-}" ] || fail "there is no release \"$version\""
done

need_packages git
configure_everything
meson compile -C build latmet:shared_library latmet:static_library src/tool/latmet:executable >/dev/null

root=$PWD
command=$root/build/src/tool/latmet
shared=("$root/build/src/liblatmet.so" "-Wl,-rpath,$root/build/src" -pthread -lm)
static=("$root/build/src/liblatmet.a" -pthread -lm)
read -ra other_libraries < <(pkg-config --libs check simdjson fmt zlib)
# The tests mostly wait, so each release runs this many at once.
shares=2
export LATMET_TEST_REQUIRE_PROGRAMS=1

# The functions below run in a release's own tree, which is also its build directory.

# Prints those of the files that this release has.
existing() {
    local file
    for file; do
        [ ! -e "$file" ] || echo "$file"
    done
}

# Prints a source file that includes the files. Compiling them as one parses each header once.
join_sources() {
    existing "$@" | sed 's/.*/#include "&"/'
}

# Does the same for files of tests, whose private names would clash.
join_tests() {
    existing "$@" | xargs "$root/tests/support/join.sh"
}

compile() {
    nice g++ -std=gnu++20 -w -D_FILE_OFFSET_BITS=64 -Iinclude -Isrc -Itests "$@"
}

# In 0.1.0, some files have a private name in common, so they cannot be joined as they are.
rename_private_names() {
    sed -i 's/\bput_health\b/&_report/' src/format/report.cpp
    sed -i -E 's/\b(other|apply_settings)\b/&_counter/' src/record/counter.cpp
}

# Makes the changes that latmet-upgrading(7) asks of a script for 0.1.0, so that the tests get as far
# as their other assertions.
upgrade_first_release() {
    # A service's directory stays in the publish directory.
    sed -i 's/names.push_back(entry/if (entry.path().extension() != ".service") &/' tests/support/files.cpp
    sed -i -E "s/ls -A (runs|\/dev)/ls -A -I '*.service' \1/" tests/programs/publishing.cpp
    # A recording keeps each process only on request.
    sed -i -E 's/\{"record", "--(interval|duration)/{"record", "--by-source", "--\1/' tests/tool/record.cpp
    # `check` warns about the daemon's call that stays open, unless that row is left out.
    sed -i 's/{"check", "--fail-if=max>1s"/{"check", "--filter=beat", "--fail-if=max>1s"/' tests/tool/targets.cpp
}

# A test of 0.2.0 counts a service's files, of which there are more if a history point falls due.
steady_file_count() {
    sed -i '/^TEST(workers_that_exit_or_flush/,+1 s/limit=off/&; history=off/' tests/library/services.cpp
}

# Builds the release's own library, unoptimised, for daemons that have not been upgraded.
build_own_library() {
    local sources
    mkdir own
    mapfile -t sources < <(find src -name '*.cpp' -not -path 'src/tool/*' | LC_ALL=C sort)
    join_sources "${sources[@]}" >own.cpp
    compile own.cpp -shared -fPIC -fno-exceptions -fvisibility=hidden -pthread -o own/liblatmet.so.0 \
        -Wl,-soname,liblatmet.so.0,-z,nodelete,--version-script=src/api/latmet.map
}

# Puts what the release's tests run at the paths where they look. That is the release's programs,
# linked with today's library, and today's command and completion.
build_programs() {
    local from=contrib/examples helpers source
    mapfile -t helpers < <(existing $from/{trouble,unix_socket}.c)
    ln -s "$command" src/tool/latmet
    cp "$root/contrib/completion/latmet" contrib/completion
    gcc -Iinclude $from/exampled.c "${helpers[@]}" "${shared[@]}" -o $from/exampled
    gcc -Iinclude $from/exampled.c "${helpers[@]}" own/liblatmet.so.0 "-Wl,-rpath,$PWD/own" -pthread \
        -o own/exampled
    gcc $from/{drive,unix_socket}.c -pthread -o $from/drive
    for source in tests/programs/subject.c tests/live/*_daemon.c; do
        gcc -Iinclude "$source" "${shared[@]}" -o "${source%.c}"
    done
    compile tests/tool/subject.cpp "${static[@]}" -o tests/tool/subject
}

# listed skip|fail: prints the tests that have that mark in this release's list.
listed() {
    sed -n "s/^$1 //p" "$root/tests/released/$version.txt" | sort
}

build_tests() {
    local name options=(-ffunction-sections -fdata-sections "-DSOURCE_ROOT=\"$PWD\"" "-DBUILD_ROOT=\"$PWD\"")
    for name in LATMET_TOOL=src/tool/latmet EXAMPLED=contrib/examples/exampled DRIVE=contrib/examples/drive \
        {KNOWN_DAEMON=tests/live/known,CONVOY_DAEMON=tests/live/convoy,TROUBLED_DAEMON=tests/live/troubled}_daemon; do
        options+=("-D${name%=*}=\"$PWD/${name#*=}\"")
    done
    listed skip | sed 's|.*|/^TEST(&)/,/^}/d|' | sed -i -f - tests/*/*.cpp
    # Each process of the runner takes its share of the tests.
    sed -i -E 's/size_t i = 0; (i < tests\(\).size\(\)); i\+\+/size_t i = atoi(getenv("SHARE")); \1; i += '$shares/ \
        tests/support/runner.cpp

    # The tests use the release's own code to write and parse snapshots.
    join_sources src/{stats,format,os,settings,publish,service}/*.cpp src/monitor/run_files.cpp >library_parts.cpp
    join_sources src/tool/{base,model}/*.cpp \
        src/tool/input/{bytes,first_release,parser,reader,times,unpacker}.cpp \
        "$root/tests/released/adapter.cpp" >command_parts.cpp
    {
        join_sources tests/support/*.cpp tests/tool/{fixture,known_run,publisher}.cpp tests/live/{scene,tmux}.cpp
        join_tests tests/library/*.cpp tests/programs/{exit_report,logging,publishing}.cpp \
            tests/tool/{export,failures,formulas,gates,input,manual,noise,precision}.cpp \
            tests/tool/{record,report,set,sources,targets,usage,windows}.cpp \
            tests/live/{connections,history,incidents,replay,serve,top}.cpp
    } >tests.cpp
    for name in library_parts command_parts tests; do
        compile "${options[@]}" -c $name.cpp
    done
    existing tests/library/watched.c | xargs -r gcc -Iinclude -Itests -c
    g++ ./*.o -Wl,--gc-sections,--wrap=latmet_set_logger "${shared[@]}" "${other_libraries[@]}" -o run-tests
}

# These programs use every macro, and fail by their exit status.
run_small_programs() {
    local compiler source
    # The program expects the library to be no newer than its headers.
    sed -i 's/LATMET_VERSION_STRING) == 0/LATMET_VERSION_STRING) >= 0/' tests/programs/every_macro.c
    for compiler in 'gcc -O0' 'gcc -O2' 'g++ -O2 -x c++' 'clang -O2' 'clang++ -O2 -x c++'; do
        $compiler -Iinclude tests/programs/every_macro.c -x none "${shared[@]}" -o program
        LATMET=log=none ./program
    done
    for source in tests/host/timed_malloc.c tests/consumer/main.{c,cpp}; do
        gcc -O2 -Iinclude "$source" "${shared[@]}" -lstdc++ -o program
        LATMET=log=none ./program >/dev/null
    done
}

# await_line PATTERN ARGUMENTS: waits until today's command prints a line that matches.
await_line() {
    for _ in {1..200}; do
        [[ $'\n'$("$command" "${@:2}" 2>&1)$'\n' != *$'\n'$1$'\n'* ]] || return 0
        sleep 0.1
    done
    fail "$version: latmet ${*:2} did not print $1"
}

# Today's command reads and tunes a daemon that still has the release's own library.
run_own_daemon() (
    scratch=$(mktemp -d)
    trap 'jobs -p | xargs -r kill; wait; rm -rf "$scratch"' EXIT
    LATMET="log=none; period=100ms; publish=$scratch/published" own/exampled "$scratch/socket" "$scratch/journal" &
    counts=(report --format csv --columns 'count,slow_count' "$scratch/published")
    contrib/examples/drive "$scratch/socket" 'put cart 3' 'get cart' >/dev/null
    await_line request,2,0 "${counts[@]}"
    "$command" set "$scratch/published/exampled" request:limit=1ns >/dev/null
    await_line '*"request:limit=1ns"*' merge "$scratch/published"
    contrib/examples/drive "$scratch/socket" 'get cart' >/dev/null
    await_line request,3,1 "${counts[@]}"
)

# The tests that fail must be exactly those that are marked `fail`.
run_tests() {
    local differences share
    for ((share = 0; share < shares; share++)); do
        # The shell starts a background job with SIGINT ignored, and some tests send that signal.
        SHARE=$share env --default-signal=INT ./run-tests >"results.$share" 2>"failures.$share" &
    done
    wait
    cat results.* >results
    cat failures.* >failures
    [ "$(grep -c '^1\.\.[1-9]' results)" = "$shares" ] || fail "$version: the tests did not finish: $(tail failures)"
    differences=$(diff <(listed fail) <(sed -n 's/^not ok [0-9]* //p' results | sort) |
        sed -n 's/^</It passes, but is listed to fail:/p; s/^>/It fails:/p') || true
    [ -n "$differences" ] || return 0
    sed -n 's/^It fails: \(.*\)/^FAILED \1:/p' <<<"$differences" | grep -A 8 -f - failures >&2 || true
    fail "$version differs from tests/released/$version.txt. See $PWD/failures."$'\n'"$differences"
}

try_release() {
    local version=$1 tree=build-released/$1
    rm -rf "$tree"
    unpack_release "$version" "$tree"
    cd "$tree" || exit
    if [ "$version" = 0.1.0 ]; then
        rename_private_names
        upgrade_first_release
    elif [ "$version" = 0.2.0 ]; then
        steady_file_count
    fi
    build_own_library
    build_programs
    build_tests
    run_small_programs
    run_own_daemon
    run_tests
    echo "$version: $(grep '^ok' results | grep -vc '# SKIP') passed, and $(listed fail | wc -l) failed as listed"
}

echo "Building and running the tests of: $*"
jobs=()
for version; do
    try_release "$version" &
    jobs+=($!)
done
status=0
for job in "${jobs[@]}"; do
    wait "$job" || status=1
done

# Today's own tests of a rolling upgrade, in which workers of 0.2.0 share a service with today's.
if [[ " $* " == *' 0.2.0 '* ]]; then
    LATMET_TEST_OLD_LIBRARY=$root/build-released/0.2.0/own run_suites build --suite released || status=1
fi
exit "$status"
