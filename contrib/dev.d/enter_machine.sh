#!/usr/bin/env bash
# enter_machine.sh ROOT USER COMMANDS: runs the commands as USER, in the system that is under ROOT.
# It must be the first process of new mount and PID namespaces.
set -euo pipefail

mount --bind "$1" "$1"
cd "$1"
mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
mount -t tmpfs tmpfs dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
# The tests make user namespaces, which the kernel refuses under chroot.
pivot_root . mnt
hash -r
umount --lazy /mnt

# This shell must not exec, because it has to collect orphans as init would.
env -i HOME="/home/$2" USER="$2" LANG=C.UTF-8 TERM="${TERM:-dumb}" PATH=/usr/local/bin:/usr/bin \
    setpriv --reuid "$2" --regid "$2" --init-groups bash -e -o pipefail -c "$3" || exit
