# usage: architectures [NAMES]  build and run the library for Debian's release architectures
# shellcheck shell=bash disable=SC2154

# The release architectures of Debian 12 and 13: each one's GNU triplet, and its name in qemu.
declare -A targets=(
    [amd64]='x86_64-linux-gnu x86_64'
    [arm64]='aarch64-linux-gnu aarch64'
    [armel]='arm-linux-gnueabi arm'
    [armhf]='arm-linux-gnueabihf arm'
    [i386]='i686-linux-gnu i386'
    [mips64el]='mips64el-linux-gnuabi64 mips64el'
    [mipsel]='mipsel-linux-gnu mipsel'
    [ppc64el]='powerpc64le-linux-gnu ppc64le'
    [riscv64]='riscv64-linux-gnu riscv64'
    [s390x]='s390x-linux-gnu s390x'
)
work=$PWD/build-architectures

# try_architecture NAME: links a program with the single file, and has it publish one slow call.
# Every architecture publishes to the same service, and so also reads the files of those before it.
try_architecture() {
    local triplet emulator libraries=(-pthread -lm)
    read -r triplet emulator <<<"${targets[$1]}"
    [ "$1" = "$(dpkg --print-architecture)" ] || need_packages "g++-$triplet"
    [[ $1 != @(armel|mipsel) ]] || libraries+=(-latomic)
    "$triplet-g++" -std=c++20 -fPIC -fno-exceptions -Wall -Wextra -Wshadow -Wconversion -Wno-psabi \
        -Werror -c "$work/latmet.cpp" -o "$work/$1.o"
    "$triplet-gcc" "-I$work" tests/consumer/main.c "$work/$1.o" "${libraries[@]}" -o "$work/$1"
    # The loader must find its own libc, and not one of this machine's in /usr/lib32.
    expect_text 'Warning: Note very large processing time from consumer: ' \
        env "LATMET=log=stderr; name=all; publish=$work/runs" \
        timeout 300 "qemu-$emulator" -L "/usr/$triplet" -E "LD_LIBRARY_PATH=/usr/$triplet/lib" \
        "$work/$1"
}

# shellcheck disable=SC2046
[ $# -gt 0 ] || set -- $(printf '%s\n' "${!targets[@]}" | sort)
for name; do
    [ -n "${targets[$name]:-}" ] || fail "'$name' is not one of: ${!targets[*]}"
done
need_packages qemu-user
configure_everything
quietly meson compile -C build latmet:executable
rm -rf "$work"
contrib/dev single-file "$work"
count=0
for name; do
    try_architecture "$name"
    count=$((count + 1))
    expect_text "consumer,$count" build/src/tool/latmet report --since 24h --format csv \
        --columns count "$work/runs"
    echo "ok: $name"
done
