# usage: install          install the library, the command and the manual in /usr/local
# shellcheck shell=bash disable=SC2154

need_packages "${library_packages[@]}" "${tool_packages[@]}"
configure build -Dprefix=/usr/local -Dtests=disabled -Dtool=enabled -Dman=enabled "${ci_options[@]}"
meson compile -C build
as_root "$(command -v meson)" install -C build --no-rebuild --quiet
as_root ldconfig
echo "latmet is installed in /usr/local."
