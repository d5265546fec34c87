# usage: abi [--renew]    compare the library's ABI with each release's, or store this version's
# shellcheck shell=bash disable=SC2154

if [ $# -gt 0 ] && [ "$*" != --renew ]; then
    usage >&2
    exit 2
fi
if [ "$(uname -m)" != x86_64 ]; then
    echo "Skipped: the stored ABI is that of x86-64."
    exit 0
fi

need_packages "${library_packages[@]}" abigail-tools jq
CC=gcc CXX=g++ configure build-abi -Dtool=disabled -Dtests=disabled -Dman=disabled
ninja -C build-abi --quiet
gcc -g -shared -fPIC -I include tests/abi/caller_types.c -o build-abi/caller_types.so

version=$(meson introspect build-abi --projectinfo | jq -r .version)
changed=
for binary in build-abi/src/liblatmet.so build-abi/caller_types.so; do
    dump=$(basename "$binary" .so).abi
    abidw --exported-interfaces-only --no-corpus-path --no-comp-dir-path --no-show-locs \
        --no-elf-needed --type-id-style hash --out-file "build-abi/$dump" "$binary"
    if [ $# -gt 0 ]; then
        install -D -m 644 -t "tests/abi/$version" "build-abi/$dump"
    fi
    for stored in tests/abi/*/"$dump"; do
        abidiff --no-default-suppression --no-added-syms "$stored" "build-abi/$dump" || changed=yes
    done
done

if [ -n "$changed" ]; then
    echo "The ABI has changed. See docs/releasing.md for what may change." >&2
    exit 1
fi
echo "The ABI matches tests/abi."
