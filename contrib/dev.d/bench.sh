# usage: bench [WORD]     run the benchmarks; with WORD, the library's that have it in their title
# shellcheck shell=bash disable=SC2154

need_packages "${library_packages[@]}" "${tool_packages[@]}" "${bench_packages[@]}" check
# HdrHistogram_c is measured too if pkg-config finds it when this directory is first set up.
configure build-bench -Dtests=enabled -Dtool=enabled -Dman=disabled
echo "Building the benchmarks..."
build() {
    meson compile -C build-bench "$@" >build-bench/bench.log || { cat build-bench/bench.log >&2 && exit 1; }
}

status=0
build bench-library exampled exampled-without-latmet
build-bench/tests/bench/library/bench-library "$@" || status=$?
if [ $# = 0 ]; then
    build bench-tool
    echo
    build-bench/tests/bench/bench-tool || status=$?
fi
exit "$status"
