# usage: libraries        compile the command against the oldest and the newest libraries
# shellcheck shell=bash disable=SC2154

need_packages "${library_packages[@]}" "${tool_packages[@]}"
command -v micromamba >/dev/null || { echo "libraries: this needs micromamba" >&2 && exit 1; }

# minimum NAME: prints the least version of that library that Meson accepts.
minimum() {
    sed -n "s/^  '$1': '>= \\(.*\\)',$/\\1/p" src/tool/meson.build | grep .
}

# conda-forge has no protozero, and no CLI11 as old as Debian 12's.
oldest=()
for name in fmt simdjson libmicrohttpd zlib ncursesw; do
    oldest+=("${name%w}==$(minimum "$name")")
done
newest=(cli11 fmt simdjson libmicrohttpd zlib ncurses)

# Together these files use every library, and every part of fmt that the command uses.
sources=(commands/command_line input/parser input/unpacker serve/http top/terminal table/write_data)

# try_headers oldest|newest PACKAGES...
try_headers() {
    local prefix=$PWD/build-libraries/$1
    rm -rf "$prefix"
    micromamba create -q -y --no-deps -p "$prefix" -c conda-forge "${@:2}"
    printf 'src/tool/%s.cpp\n' "${sources[@]}" |
        xargs -P "$(nproc)" -n 1 c++ -std=gnu++20 -fsyntax-only -Wall -Wextra -Wshadow -Wconversion \
            -Werror -Isrc -Iinclude -isystem "$prefix/include" -DLATMET_TOOL_VERSION='""'
    echo "ok: $1: $(find "$prefix/conda-meta" -name '*.json' -printf '%f\n' |
        sed 's/-[^-]*$//' | sort | xargs)"
}

try_headers oldest "${oldest[@]}"
try_headers newest "${newest[@]}"
