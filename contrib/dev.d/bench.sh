# usage: bench [WORDS]    run the benchmarks, or the library's scenes with one of WORDS in their title
# usage: bench --calibrate library|command  run them ten times, and suggest bounds
# shellcheck shell=bash disable=SC2154

bounds=tests/bench/bounds.txt
programs=build-bench/tests/bench
output=build-bench/figures.txt
old=$PWD/build-bench-0.2.0
status=0

# Debian 12 has no HdrHistogram_c. Meson looks for it only when the build directory is first set up.
find_hdr_histogram() {
    local prefix=$PWD/build-hdr-histogram
    if ! pkg-config --exists hdr_histogram && command -v micromamba >/dev/null; then
        [ -d "$prefix" ] || micromamba create -q -y -p "$prefix" -c conda-forge hdrhistogram-c
        export PKG_CONFIG_PATH=${PKG_CONFIG_PATH:+$PKG_CONFIG_PATH:}$prefix/lib/pkgconfig
    fi
}

build_library_benchmark() {
    quietly meson compile -C build-bench bench-library src/tool/latmet:executable exampled{,-without-latmet}
    # Some scenes compare today's library with that of 0.2.0.
    [ -d "$old" ] || unpack_release 0.2.0 "$old"
    configure "$old/build" "$old" -Dtests=disabled -Dtool=disabled -Dman=disabled -Ddebug=false
    quietly meson compile -C "$old/build" latmet:shared_library
    export LATMET_BENCH_OLD_LIBRARY=$old/build/src
}

build_command_benchmarks() {
    quietly meson compile -C build-bench bench-{tool,serve,views}
}

measure_library() {
    "$programs/library/bench-library" "$@" >>"$output" || status=1
}

measure_command() {
    local name
    for name in tool serve views; do
        "$programs/bench-$name" >>"$output" || status=1
    done
}

# judge [AWK OPTIONS]
judge() {
    awk -f tests/bench/judge.awk "$@" "$bounds" "$output" || status=1
}

calibrate_library() {
    local exact varying run
    build_library_benchmark
    mapfile -t exact < <(sed -n 's/^exact: *//p' "$bounds")
    mapfile -t varying < <(sed -n 's/^varies: *//p' "$bounds")
    SECONDS=0
    measure_library "${exact[@]}"
    for run in {1..10}; do
        measure_library "${varying[@]}"
        echo "Run $run of 10 ended after $SECONDS s."
    done
}

calibrate_command() {
    local run
    build_command_benchmarks
    SECONDS=0
    for run in {1..10}; do
        measure_command
        echo "Run $run of 10 ended after $SECONDS s."
    done
}

[[ ${1:-} != -* || $* =~ ^--calibrate\ (library|command)$ ]] || { usage >&2 && exit 2; }
need_packages "${library_packages[@]}" "${tool_packages[@]}" "${bench_packages[@]}" check curl git valgrind
find_hdr_histogram
configure build-bench -Dtests=enabled -Dtool=enabled -Dman=disabled "${ci_options[@]}"
: >"$output"
echo "Building and measuring. The figures gather in $output."

if [ "${1:-}" = --calibrate ]; then
    if [ "$2" = library ]; then calibrate_library; else calibrate_command; fi
    judge -v suggest=build-bench/bounds.txt
    echo "Those are the worst figures of ten runs. build-bench/bounds.txt has bounds that fit them."
elif [ $# -gt 0 ]; then
    build_library_benchmark
    measure_library "$@"
    judge
else
    build_library_benchmark
    build_command_benchmarks
    measure_library
    measure_command
    judge -v whole=1
fi
exit "$status"
