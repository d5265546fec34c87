#!/bin/sh
# embed.sh PAGE STYLE SCRIPT...
# Prints the page, with its style and scripts inside it, as a C++ string literal. The scripts are
# modules, given in an order that puts each after those it imports, and they are joined into one.
set -eu

page=$1
style=$2
shift 2

printf 'R"latmet_page('
while IFS= read -r line; do
    case $line in
    *'<!-- style -->')
        echo '<style>'
        cat "$style"
        echo '</style>'
        ;;
    *'<!-- script -->')
        echo '<script type="module">'
        sed -e '/^import .*;$/d' -e '/^import /,/;$/d' -e 's/^export //' "$@"
        echo '</script>'
        ;;
    *) printf '%s\n' "$line" ;;
    esac
done <"$page"
echo ')latmet_page"'
