# usage: single-file DIR  write the library as DIR/latmet.cpp and DIR/latmet/*.h*, for another tree
# shellcheck shell=bash disable=SC2154

if [ $# != 1 ] || [ -z "$1" ]; then
    echo "usage: contrib/dev single-file DIR" >&2
    exit 2
fi
target=$1
# contrib/dev has changed directory, and a relative path is meant from the caller's.
[[ $target == /* ]] || target=$OLDPWD/$target

# Prints the files, with each private header in place of its first #include. Only the library's own
# names get hidden visibility. Names from system headers and public headers keep the default.
paste_sources() {
    awk '
        function paste(file,    line, status) {
            if (pasted[file]++)
                return
            print "// ---- " file
            while ((status = getline line <file) > 0) {
                if (line ~ /^#include (<|"latmet\/)/)
                    print "#pragma GCC visibility pop\n" line "\n#pragma GCC visibility push(hidden)"
                else if (line ~ /^#include "/)
                    paste("src/" substr(line, 11, index(substr(line, 11), "\"") - 1))
                else if (line != "#pragma once")
                    print line
            }
            if (status < 0) {
                print "single-file: cannot read " file >"/dev/stderr"
                exit 1
            }
            close(file)
        }
        BEGIN {
            print "#pragma GCC visibility push(hidden)"
            for (i = 1; i < ARGC; i++)
                paste(ARGV[i])
            print "#pragma GCC visibility pop"
        }' "$@"
}

# Only the command links the reader of services, which needs the C++ runtime.
mapfile -t sources < <(find src -name '*.cpp' -not -path 'src/tool/*' -not -path src/service/reader.cpp |
    LC_ALL=C sort)
version=$(sed -n 's/^#define LATMET_VERSION_STRING "\(.*\)"/\1/p' include/latmet/latmet.h)

mkdir -p "$target/latmet"
cp include/latmet/*.h* "$target/latmet"
{
    cat <<END
// latmet $version as one file, written by \`contrib/dev single-file\`. Do not edit it. Compile it with
//
//     c++ -std=c++20 -O2 -fPIC -fno-exceptions -fno-plt -fno-lto -c latmet.cpp
//
// and link latmet.o with the C compiler, adding -pthread -lm. See latmet(7).
//
$(sed 's|^|// |; s| *$||' COPYING)

#if __cplusplus <= 201703L || defined(__cpp_exceptions)
#error "latmet.cpp needs -std=c++20 -fno-exceptions"
#endif

// The host may give this to all its files. It is for those that call latmet.
#undef LATMET_DISABLE

#ifndef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64
#endif

END
    paste_sources "${sources[@]}"
} >"$target/latmet.cpp"
