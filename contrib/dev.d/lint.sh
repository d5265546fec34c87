# usage: lint [--thorough | FILES]  run the formatters and linters, on every file or on those given
# shellcheck shell=bash disable=SC2154

# shellcheck source=contrib/dev.d/tidy.sh
. contrib/dev.d/tidy.sh
need_packages clang-format "$tidy" shellcheck git "${bench_packages[@]}"
# A directory of its own lets the linters run beside a build.
configure_everything "$lint_build"

run_tidy_on=tidy_thoroughly
[ $# -gt 0 ] || run_tidy_on=tidy_quickly
if [ $# = 0 ] || [ "$*" = --thorough ]; then
    mapfile -t files < <(git ls-files)
else
    files=("$@")
fi

# matching PATTERN: prints the chosen files whose path matches, one on each line.
matching() {
    printf '%s\n' "${files[@]}" | { grep -E "$1" || true; }
}

matching '\.(c|cpp|h|hpp)$' | xargs -r clang-format --dry-run --Werror
matching '\.sh$|^contrib/(dev|completion/latmet)$|^\.ci/' | xargs -r shellcheck -x

page_sources=src/tool/page/web
if [ -n "$(matching "^$page_sources/")" ]; then
    # Node.js from elsewhere brings its own npm, and conflicts with Debian's.
    command -v npm >/dev/null || need_packages npm
    [ "$page_sources/node_modules" -nt "$page_sources/package-lock.json" ] ||
        npm --prefix "$page_sources" ci --ignore-scripts --no-audit --no-fund
    npm --prefix "$page_sources" run --silent lint
fi

# One file of the command includes this generated one.
ninja -C "$lint_build" --quiet src/tool/page/page.html.inc
list_compile_commands

# nginx builds its own modules, with headers that its configure script writes.
nginx_module=contrib/examples/nginx/ngx_http_latmet_module.c
if [ -n "$(matching "^$nginx_module")" ]; then
    cp -rT /usr/share/nginx/src "$work/nginx"
    env -C "$work/nginx" ./configure --with-compat >/dev/null
    printf '%s\t-Wall -Wextra %s\n' "$nginx_module" \
        "$(echo -isystem{tidy/nginx/objs,/usr/share/nginx/src/src/{core,event,os/unix,http,http/modules,http/v2}})" \
        >>"$work/commands"
fi

postgresql_extension=contrib/examples/postgresql/pg_latmet.c
if [ -n "$(matching "^$postgresql_extension")" ]; then
    printf '%s\t-Wall -Wextra -D_GNU_SOURCE -isystem %s\n' "$postgresql_extension" \
        "$(pg_config --includedir-server)" >>"$work/commands"
fi

# The adapter is compiled in an earlier release's tree.
adapter=tests/released/adapter.cpp
if [ -n "$(matching "^$adapter")" ]; then
    unpack_release 0.1.0 "$work/release"
    printf '%s\t-std=gnu++20 -Wall -Wextra -isystem tidy/release/src\n' "$adapter" >>"$work/commands"
fi

mapfile -t sources < <(matching '\.(c|cpp)$')
[ ${#sources[@]} = 0 ] || "$run_tidy_on" "${sources[@]}"
echo "The linters found nothing."
