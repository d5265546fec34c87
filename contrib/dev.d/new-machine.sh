# usage: new-machine [12|13 [STEPS]]  follow the README in a minimal Debian: demo, install, test
# shellcheck shell=bash

release=${1:-13}
steps=("${@:2}")
case $release in
12) suite=bookworm ;;
13) suite=trixie ;;
*) echo "new-machine: \"$release\" is not 12 or 13" >&2 && exit 2 ;;
esac
for step in "${steps[@]}"; do
    [[ $step =~ ^(demo|install|test|shell)$ ]] ||
        { echo "new-machine: \"$step\" is not demo, install, test or shell" >&2 && exit 2; }
done

need_packages debian-archive-keyring git mmdebstrap rsync
root=$PWD/build-debian-$release
checkout=/home/newcomer/latmet

make_machine() {
    local mirror
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    echo "Making a minimal Debian $release in $root..."
    as_root rm -rf --one-file-system "$root"
    # The machine shares this one's network, so its packages must start no servers.
    # shellcheck disable=SC2016
    as_root mmdebstrap --quiet --variant=minbase --include=sudo \
        --customize-hook='printf "#!/bin/sh\nexit 101\n" | install /dev/stdin "$1/usr/sbin/policy-rc.d"' \
        --customize-hook='chroot "$1" useradd --create-home newcomer' \
        --customize-hook='echo "newcomer ALL=(ALL) NOPASSWD: ALL" >"$1/etc/sudoers.d/newcomer"' \
        --customize-hook='copy-in /etc/hosts /etc' \
        "$suite" "$root" ${mirror:+"$mirror"}
}

# rsync compares contents, so a machine that is reused rebuilds only what has changed.
copy_checkout() {
    git ls-files -z --cached --others --exclude-standard |
        as_root rsync --from0 --files-from=- --ignore-missing-args --checksum --links --perms \
            . "$root$checkout"
    as_root chown -R --reference="$root/home/newcomer" "$root$checkout"
}

# as_newcomer COMMANDS: runs them in the checkout, as a user who has sudo.
as_newcomer() {
    as_root unshare --mount --pid --fork --kill-child contrib/dev.d/enter_machine.sh "$root" \
        newcomer "cd $checkout; $1"
}

type_in() {
    printf '\n$ %s\n' "$1"
    as_newcomer "$1"
}

# type_from_readme RANGE [PATTERN]: runs the README's shell commands in a range of lines, as sed
# writes one. With PATTERN, it runs only those that match.
type_from_readme() {
    local commands
    # shellcheck disable=SC2016
    commands=$(sed -n "$1p" README.md | sed -n '/^```sh$/,/^```$/ { /^```/!p }' | grep -e "${2:-.}") ||
        { echo "new-machine: README.md has no commands for this step" >&2 && exit 1; }
    type_in "$commands"
}

try_demo() {
    type_from_readme '1,/^## /' demo
}

try_install() {
    type_from_readme '/^## Install$/,/^## /'
    # shellcheck disable=SC2016
    type_in 'cc tests/consumer/main.c -o ~/consumer $(pkg-config --cflags --libs latmet)
rm -f ~/run.json
LATMET="log=stderr; report=$HOME/run.json" ~/consumer
latmet report --format csv --columns count ~/run.json | grep ^consumer,1'
}

try_test() {
    type_from_readme '1,/^## /' 'dev test'
}

try_shell() {
    as_newcomer bash
}

if [ ${#steps[@]} = 0 ] || [ ! -d "$root/home/newcomer" ]; then
    make_machine
fi
[ ${#steps[@]} -gt 0 ] || steps=(demo install test)
copy_checkout
for step in "${steps[@]}"; do
    "try_$step"
done
echo "ok: Debian $release: ${steps[*]}"
