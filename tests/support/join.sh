#!/bin/sh
# join.sh FILES: prints a C++ file that includes all the files. Compiled as one, a suite builds
# several times faster, since the compiler reads each header once.
#
# A file of tests gets a namespace, so that its private names cannot clash with another file's. Its
# headers must stay outside that namespace, so they come first. A file that defines a macro for its
# headers therefore cannot be joined.
set -eu

grep -hE '^#(include|if|elif|else|endif)' "$@"
number=0
for file; do
    line="#include \"$(realpath "$file")\""
    if grep -q '^TEST' "$file"; then
        printf 'namespace file_%d {\n%s\n}\n' $((number += 1)) "$line"
    else
        printf '%s\n' "$line"
    fi
done
