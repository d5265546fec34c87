# usage: lint [FILES]     run the linters, on the files given or on all
# shellcheck shell=bash disable=SC2154

# Older versions go through every system header, which takes three times as long.
tidy=clang-tidy-22
need_packages clang-format "$tidy" shellcheck git "${bench_packages[@]}"
configure_everything

if [ $# -gt 0 ]; then
    files=("$@")
else
    mapfile -t files < <(git ls-files)
fi

# matching PATTERN: the chosen files whose path matches, a line each.
matching() {
    printf '%s\n' "${files[@]}" | { grep -E "$1" || true; }
}

# clang-tidy needs the generated headers.
meson compile -C build >/dev/null
# No other step compiles the benchmark with warnings as errors.
[ $# -gt 0 ] || meson compile -C build bench-library

matching '\.(c|cpp|h|hpp)$' | xargs -r clang-format --dry-run --Werror
matching '\.sh$|^contrib/(dev|completion/latmet)$|^\.ci/run$' | xargs -r shellcheck -x

page_sources=src/tool/page/web
if [ -n "$(matching "^$page_sources/")" ]; then
    # Node.js from elsewhere brings its own npm, and conflicts with Debian's.
    command -v npm >/dev/null || need_packages npm
    [ "$page_sources/node_modules" -nt "$page_sources/package-lock.json" ] ||
        npm --prefix "$page_sources" ci --ignore-scripts --no-audit --no-fund
    npm --prefix "$page_sources" run --silent lint
fi

mkdir -p build/tidy
# nginx builds its own modules, with headers that its configure script writes.
nginx_module=contrib/examples/nginx/ngx_http_latmet_module.c
if [ -n "$(matching "^$nginx_module")" ]; then
    need_packages nginx nginx-dev
    cp -rT /usr/share/nginx/src build/tidy/nginx
    env -C build/tidy/nginx ./configure --with-compat >/dev/null
    "$tidy" --quiet "$nginx_module" -- -Iinclude -Wall -Wextra \
        -isystem{build/tidy/nginx/objs,/usr/share/nginx/src/src/{core,event,os/unix,http,http/modules,http/v2}}
fi

# This one is compiled in the first release's tree.
adapter=tests/released/adapter.cpp
if [ -n "$(matching "^$adapter")" ]; then
    git archive --prefix=first/ "$first_release" include src | tar -x -C build/tidy
    "$tidy" --quiet "$adapter" -- -std=gnu++20 -Wall -Wextra -isystem{build/tidy/first/include,build/tidy/first/src}
fi

# The library is compiled several ways; one command for each file is enough. Clang cannot read
# GCC's precompiled headers, and without them a missing include shows.
jq 'unique_by(.file) | map(.command |= gsub(" -include pch.hpp| -fpch-preprocess"; ""))' \
    build/compile_commands.json >build/tidy/compile_commands.json
matching '\.(c|cpp)$' | sed -e "\\|^$nginx_module|d" -e "\\|^$adapter|d" |
    xargs -r -P "$(nproc)" -n 1 "$tidy" -p build/tidy --quiet --extra-arg="-I$PWD/include" \
        --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-ignored-optimization-argument \
        2> >(grep -v ' generated\.$' >&2)
echo "The linters found nothing."
