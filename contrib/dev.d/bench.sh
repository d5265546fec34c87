# usage: bench [WORD]     run the benchmarks; with WORD, the library's that have it in their title
# shellcheck shell=bash disable=SC2154

need_packages "${library_packages[@]}" "${tool_packages[@]}" "${bench_packages[@]}" check curl valgrind
# Debian 12 has no HdrHistogram_c. It is measured if pkg-config finds it when Meson is first run.
if ! pkg-config --exists hdr_histogram && command -v micromamba >/dev/null; then
    hdr=$PWD/build-hdr-histogram
    [ -d "$hdr" ] || micromamba create -q -y -p "$hdr" -c conda-forge hdrhistogram-c
    export PKG_CONFIG_PATH=${PKG_CONFIG_PATH:+$PKG_CONFIG_PATH:}$hdr/lib/pkgconfig
fi
configure build-bench -Dtests=enabled -Dtool=enabled -Dman=disabled "${ci_options[@]}"
echo "Building the benchmarks..."
build() {
    meson compile -C build-bench "$@" >build-bench/bench.log || { cat build-bench/bench.log >&2 && exit 1; }
}

status=0
build bench-library src/tool/latmet:executable exampled exampled-without-latmet
build-bench/tests/bench/library/bench-library "$@" || status=$?
if [ $# = 0 ]; then
    build bench-tool
    echo
    build-bench/tests/bench/bench-tool || status=$?
    build bench-serve
    echo
    build-bench/tests/bench/bench-serve || status=$?
    build bench-views
    echo
    build-bench/tests/bench/bench-views || status=$?
fi
exit "$status"
