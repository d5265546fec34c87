# usage: soak [SECONDS]   threads, forks, reloads and a stalling sink at once, 600 s by default
# shellcheck shell=bash disable=SC2154

need_packages "${library_packages[@]}" check
configure build-soak -Dtests=enabled -Dtool=disabled -Dman=disabled
ninja -C build-soak --quiet tests/soak/soak
build-soak/tests/soak/soak "${1:-600}"
