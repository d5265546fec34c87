# usage: matrix [BUILDS]  the library's suites in other builds: asan tsan clang hardened i686
# usage:                  i686-time64 aarch64 armhf s390x valgrind; all of them by default
# shellcheck shell=bash disable=SC2154

add_architecture() {
    if command -v dpkg >/dev/null && ! dpkg --print-foreign-architectures | grep -qx "$1"; then
        as_root flock -o /var/lib/apt dpkg --add-architecture "$1"
        as_root flock -o /var/lib/apt apt-get update -qq
    fi
}

# need_foreign DEBIAN-ARCHITECTURE PACKAGES: installs a cross compiler and the libraries for it.
need_foreign() {
    add_architecture "$1"
    need_packages "${@:2}" "check:$1" "libstdc++6:$1"
}

# unpack_foreign DEBIAN-ARCHITECTURE TRIPLET: the same, but Check is only unpacked, and programs run
# with the cross compiler's libc. apt cannot install a libc that lacks this machine's security updates.
unpack_foreign() {
    local root=$PWD/build-$1/check package
    need_packages "g++-$2" qemu-user
    if [ ! -d "$root/usr" ]; then
        add_architecture "$1"
        mkdir -p "$root"
        quietly env -C "$root" apt-get download "check:$1" "libsubunit-dev:$1" || return
        for package in "$root"/*.deb; do
            dpkg-deb --extract "$package" "$root"
        done
        rm "$root/usr/lib/$2/libsubunit.so"
    fi
    export PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$root/usr/lib/$2/pkgconfig
    export QEMU_LD_PREFIX=/usr/$2
}

# with_flags FLAGS: adds Meson options that give the flags to the C and the C++ compiler.
with_flags() {
    options+=("-Dc_args=$*" "-Dcpp_args=$*")
}

run_build() {
    local options=(-Dtests=enabled -Dtool=disabled -Dman=disabled "${ci_options[@]}")
    local test_options=(--suite library --suite host)
    export CC=gcc CXX=g++
    case $1 in
    asan)
        options+=(-Doptimization=1 '-Db_sanitize=address,undefined')
        with_flags -g1 -fno-sanitize-recover=all
        ;;
    tsan)
        options+=(-Doptimization=1 -Db_sanitize=thread)
        with_flags -g1
        # By default, ThreadSanitizer waits for a second when a process with threads exits.
        export TSAN_OPTIONS=atexit_sleep_ms=0
        ;;
    clang)
        need_packages clang
        export CC=clang CXX=clang++
        ;;
    hardened)
        options+=(-Db_lto=true)
        with_flags -D_GLIBCXX_ASSERTIONS -D_FORTIFY_SOURCE=2
        ;;
    i686 | i686-time64)
        need_foreign i386 g++-i686-linux-gnu
        options+=(--cross-file contrib/cross/i686.ini)
        [ "$1" = i686 ] || with_flags -D_TIME_BITS=64
        ;;
    aarch64)
        need_foreign arm64 g++-aarch64-linux-gnu qemu-user
        options+=(--cross-file contrib/cross/aarch64.ini)
        ;;
    armhf)
        unpack_foreign armhf arm-linux-gnueabihf
        options+=(--cross-file contrib/cross/armhf.ini)
        ;;
    s390x)
        unpack_foreign s390x s390x-linux-gnu
        options+=(--cross-file contrib/cross/s390x.ini)
        # Some tests decode UTF-8 with libc, which cannot read this machine's little-endian locale.
        need_packages locales
        export LOCPATH=$PWD/build-$1/locales
        mkdir -p "$LOCPATH"
        localedef --big-endian -i C -f UTF-8 "$LOCPATH/C.UTF-8"
        ;;
    valgrind)
        need_packages valgrind
        with_flags -g1
        test_options+=(--setup valgrind)
        ;;
    *)
        echo "matrix: there is no build called \"$1\". See contrib/dev --help." >&2
        return 2
        ;;
    esac
    configure "build-$1" "${options[@]}" && run_suites "build-$1" --quiet "${test_options[@]}"
}

[ $# -gt 0 ] || set -- asan tsan clang hardened i686 i686-time64 aarch64 armhf s390x valgrind
need_packages "${library_packages[@]}" check jq
failed=()
for build; do
    echo "== $build"
    began=$SECONDS
    (run_build "$build") || failed+=("$build")
    echo "$build took $((SECONDS - began)) s."
done
if [ ${#failed[@]} -gt 0 ]; then
    echo "Failed: ${failed[*]}" >&2
    exit 1
fi
