# usage: dist             make the last commit's tarball and Debian packages, in build-dist
# shellcheck shell=bash

# shellcheck source=contrib/dev.d/release_files.sh
. contrib/dev.d/release_files.sh
need_packages "${release_packages[@]}"

rm -rf build-dist
echo "Building the library and the tool, which takes a few minutes..."
make_tarball build-dist
make_debian_packages build-dist
ls -1 build-dist/*.deb "$tarball"
