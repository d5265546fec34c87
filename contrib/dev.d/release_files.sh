# Makes a release's tarball and packages, for the commands `dist` and `packaging`.
# shellcheck shell=bash disable=SC2034,SC2154

release_packages=("${library_packages[@]}" "${tool_packages[@]}" build-essential debhelper git jq
    xz-utils)

# make_tarball DIRECTORY: puts the last commit there, and sets `version` and `tarball`.
make_tarball() {
    quietly meson setup "$1/dist" -Dtool=disabled -Dtests=disabled
    quietly meson dist -C "$1/dist" --no-tests --allow-dirty
    version=$(meson introspect "$1/dist" --projectinfo | jq -r .version)
    tarball=$1/latmet-$version.tar.xz
    mv "$1"/dist/meson-dist/* "$1"
    rm -r "$1/dist"
}

# make_debian_packages DIRECTORY: builds them there, from the tarball.
make_debian_packages() {
    local source=$1/latmet-$version
    cp "$tarball" "$1/latmet_$version.orig.tar.xz"
    tar -xf "$tarball" -C "$1"
    cp -r "$source/contrib/debian" "$source"
    quietly env -C "$source" dpkg-buildpackage --no-sign
    rm -r "$source"
}
