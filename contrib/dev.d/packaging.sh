# usage: packaging [WAY]  try the last commit in each way to install it: install, subproject, debian
# shellcheck shell=bash

# shellcheck source=contrib/dev.d/release_files.sh
. contrib/dev.d/release_files.sh
need_packages "${release_packages[@]}" binutils cmake lintian

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
consumer=$scratch/consumer
cp -r tests/consumer "$consumer"

# run_consumers DIRECTORY shared|static: checks that the C and the C++ program log their lines.
run_consumers() {
    local program linkage line
    for program in "$1/c-$2" "$1/cpp-$2"; do
        linkage=static
        [[ $(readelf -d "$program") != *'[liblatmet.so.0]'* ]] || linkage=shared
        [ "$linkage" = "$2" ] || fail "$program uses the $linkage library"
        for line in 'Warning: Note very large processing time from' 'Average latency of'; do
            expect_text "$line consumer: " env LATMET='log=stderr; interval=1ms' "$program"
        done
    done
}

expect_never_unloaded() {
    expect_text NODELETE readelf -d "$1"
}

# use_pkg_config LIBDIR
use_pkg_config() {
    local out shared static
    local -x PKG_CONFIG_LIBDIR=$1/pkgconfig LD_LIBRARY_PATH=$1
    out=$(mktemp -d -p "$scratch")
    read -ra shared <<<"$(pkg-config --cflags --libs latmet)"
    read -ra static <<<"$(pkg-config --cflags --libs --static latmet)"
    cc "$consumer/main.c" -o "$out/c-shared" "${shared[@]}"
    c++ "$consumer/main.cpp" -o "$out/cpp-shared" "${shared[@]}"
    cc -static "$consumer/main.c" -o "$out/c-static" "${static[@]}"
    c++ -static "$consumer/main.cpp" -o "$out/cpp-static" "${static[@]}"
    cc -shared -fPIC "$consumer/main.c" -o "$out/libplugin.so" "${static[@]/#-llatmet/-l:liblatmet.a}"
    run_consumers "$out" shared
    run_consumers "$out" static
    expect_never_unloaded "$out/libplugin.so"
    echo "ok: pkg-config, shared and static"
}

# use_cmake PREFIX
use_cmake() {
    local out
    out=$(mktemp -d -p "$scratch")
    quietly cmake -G Ninja -S "$consumer" -B "$out" -DCMAKE_PREFIX_PATH="$1"
    expect_text "=$1/" grep ^latmet_DIR "$out/CMakeCache.txt"
    quietly cmake --build "$out"
    run_consumers "$out" shared
    run_consumers "$out" static
    expect_never_unloaded "$out/libplugin.so"
    echo "ok: CMake, shared and static"
}

try_install() {
    local source=$scratch/install/latmet-$version prefix=$scratch/prefix
    echo "The tarball, after meson install:"
    mkdir "$scratch/install"
    tar -xf "$tarball" -C "$scratch/install"
    quietly meson setup "$source/build" "$source" --prefix "$prefix" --libdir lib \
        -Dtool=disabled -Dtests=disabled
    quietly meson install -C "$source/build"
    rm -r "$source"
    use_pkg_config "$prefix/lib"
    mv "$prefix" "$scratch/moved prefix"
    use_cmake "$scratch/moved prefix"
}

try_subproject() {
    local parent=$scratch/parent linkage extras
    echo "A Meson subproject, from git:"
    cp -r "$consumer" "$parent"
    mkdir "$parent/subprojects"
    git init -q --bare "$scratch/latmet.git"
    git -C "$scratch/latmet.git" fetch -q --update-shallow "$PWD" "HEAD:refs/tags/v$version"
    sed "s|^url = .*|url = file://$scratch/latmet.git|" contrib/latmet.wrap \
        >"$parent/subprojects/latmet.wrap"
    for linkage in shared static; do
        quietly meson setup "$parent/$linkage" "$parent" --force-fallback-for latmet \
            --default-library "$linkage"
        quietly meson compile -C "$parent/$linkage"
        run_consumers "$parent/$linkage" "$linkage"
    done
    expect_never_unloaded "$parent/static/libplugin.so"
    extras=$(meson introspect "$parent/shared" --targets |
        jq -r '.[] | select(.subproject and (.type | endswith("library") | not)) | .name')
    [ -z "$extras" ] || fail "the subproject builds more than the library: $extras"
    echo "ok: shared and static, and nothing but the library"
}

try_debian() {
    local packages=$scratch/debian root=$scratch/root name
    echo "The Debian packages, unpacked:"
    mkdir "$packages"
    # This saves time, and the other ways have tested an optimised build.
    DEB_BUILD_OPTIONS=noopt make_debian_packages "$packages"
    quietly lintian --fail-on error "$packages"/*.changes
    echo "ok: lintian"
    for name in liblatmet0 liblatmet-dev latmet; do
        dpkg-deb --extract "$packages/${name}_$version"-*.deb "$root"
    done
    if [ ! -f "$root/usr/lib/systemd/system/latmet-serve.service" ] || [ -e "$root/lib" ]; then
        fail "the unit must be in /usr/lib, and nothing in /lib"
    fi
    expect_text latmet-serve.service dpkg-deb --info "$packages/latmet_$version"-*.deb postinst
    local libdir
    libdir=$root/usr/lib/$(dpkg-architecture -q DEB_HOST_MULTIARCH)
    PKG_CONFIG_SYSROOT_DIR=$root use_pkg_config "$libdir"
    use_cmake "$root/usr"

    cc "$consumer/main.c" -o "$scratch/reporter" -I "$root/usr/include" -L "$libdir" -llatmet
    LD_LIBRARY_PATH=$libdir LATMET="log=none; report=$scratch/report.json" "$scratch/reporter"
    expect_text consumer,1 "$root/usr/bin/latmet" report --format csv --columns count \
        "$scratch/report.json"
    expect_text DEF_TIMERS zcat "$root/usr/share/man/man3/END_TIMER2.3.gz"
    echo "ok: the tool and the manual"
}

[ $# -gt 0 ] || set -- install subproject debian
for way; do
    declare -F "try_$way" >/dev/null || fail "'$way' is not install, subproject or debian"
done
make_tarball "$scratch"
for way; do
    "try_$way"
done
