# Functions and variables for the commands of contrib/dev, which run in the project's root.
# shellcheck shell=bash disable=SC2034

declare -A release_commits=([0.1.0]=6532aba [0.2.0]=21647e6 [0.3.0]=db8d3c2)

# Without dpkg-dev, Meson installs in lib64, where Debian does not look.
library_packages=(dpkg-dev gcc g++ libc6-dev meson ninja-build pkg-config)
tool_packages=(libcli11-dev libsimdjson-dev libfmt-dev zlib1g-dev libncurses-dev
    libmicrohttpd-dev libprotozero-dev)
test_packages=(check clang binutils curl elfutils faketime jq libdw-dev logrotate mandoc mount
    prometheus python3 rsyslog tmux util-linux
    make nginx nginx-dev postgresql postgresql-server-dev-all)
bench_packages=(prometheus-cpp-dev jq)

fail() {
    echo "Failed: $*" >&2
    exit 1
}

# expect_text TEXT COMMAND...: fails unless the command succeeds and prints the text.
expect_text() {
    local text=$1 output
    shift
    output=$("$@" 2>&1) || fail "$* gave status $?: $output"
    [[ $output == *"$text"* ]] || fail "$* did not print '$text', but: $output"
}

# quietly COMMAND...: shows the end of the command's output, and only if the command fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\nFailed: %s\n' "$output" "$*" | tail -n 60 >&2
        return 1
    }
}

# unpack_release VERSION DIRECTORY: takes that release's sources from git.
unpack_release() {
    mkdir -p "$2"
    git archive "${release_commits[$1]}" | tar -x -C "$2"
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

is_installed() {
    dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

# Installs those of the named Debian packages that are missing.
need_packages() {
    local package missing=()
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu. Install your system's equivalents of: $*" >&2
        return
    fi
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing: ${missing[*]}"
    # A machine can have a PostgreSQL server of its own without the package `postgresql`.
    local had_postgresql=false
    ! compgen -G '/usr/lib/postgresql/*/bin/postgres' >/dev/null || had_postgresql=true
    # Commands may run side by side, and `apt-get update` fails if another one holds apt's lock.
    as_root flock -o /var/lib/apt apt-get update -qq
    as_root flock -o /var/lib/apt env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y \
        --no-install-recommends -o DPkg::Lock::Timeout=600 "${missing[@]}" >/dev/null
    # The tests start their own servers. The services of these packages would listen on every address.
    [ -d /run/systemd/system ] || return 0
    for package in "${missing[@]}"; do
        case $package in
        nginx | prometheus | prometheus-node-exporter) as_root systemctl disable --now "$package" ;;
        postgresql) "$had_postgresql" || as_root systemctl disable --now "$package" ;;
        esac
    done
}

# configure DIRECTORY [MESON OPTIONS]: sets up a build directory, unless it has these options.
configure() {
    local directory=$1 again=() output
    shift
    if [ -f "$directory/build.ninja" ]; then
        [ "$(cat "$directory/.options" 2>/dev/null)" != "$*" ] || return 0
        again=(--reconfigure)
    fi
    output=$(meson setup "${again[@]}" "$directory" "$@" 2>&1) || {
        echo "$output" >&2
        return 1
    }
    echo "$*" >"$directory/.options"
}

# In CI a warning is an error, and leaving out debugging information saves time.
if [ -n "${CI:-}" ]; then
    ci_options=(-Dwerror=true -Ddebug=false)
else
    ci_options=(-Dwerror=false -Ddebug=true)
fi

# configure_everything [DIRECTORY]: sets up the ordinary build, with every part, in `build` by default.
configure_everything() {
    need_packages "${library_packages[@]}" "${tool_packages[@]}" "${test_packages[@]}"
    # This package conflicts with systemd, which has the same program.
    command -v systemd-tmpfiles >/dev/null || need_packages systemd-standalone-tmpfiles
    configure "${1:-build}" -Dtests=enabled -Dtool=enabled -Dman=enabled "${ci_options[@]}"
}

# run_suites DIRECTORY [MESON TEST OPTIONS]: runs them, and prints how many test cases passed.
run_suites() {
    local directory=$1 status=0
    shift
    rm -f "$directory"/meson-logs/testlog*.json
    LATMET_TEST_REQUIRE_PROGRAMS=1 meson test -C "$directory" --print-errorlogs \
        --num-processes "$((2 * $(nproc)))" "$@" || status=$?
    jq -rs -f contrib/dev.d/summary.jq "$directory"/meson-logs/testlog*.json
    return "$status"
}
