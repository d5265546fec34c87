# usage: released         run the programs of release 0.1.0 on this library, and its daemon under this command
# shellcheck shell=bash disable=SC2154

configure_everything
need_packages git
meson compile -C build latmet:shared_library src/tool/latmet:executable >/dev/null

root=$PWD
library=("$root/build/src/liblatmet.so" "-Wl,-rpath,$root/build/src")
rm -rf build-released
mkdir build-released
git archive "$first_release" | tar -x -C build-released
cd build-released || exit

echo "Building the test programs of $first_release..."
cp "$root/tests/released/adapter.cpp" .
# Those of the library's suite that use no file of the monitor's, and what they need beside it.
sources=(
    adapter.cpp
    tests/library/{classic,latency,rate_limit,reading,scopes,settings,sinks,spans,stuck}.cpp
    tests/support/{files,library,process,runner}.cpp
    src/{stats,format}/*.cpp src/log/queue.cpp src/os/{files,guards,lock,memory,cycle_counter}.cpp
    src/settings/{quantity,words}.cpp
    src/tool/base/*.cpp src/tool/model/snapshot.cpp src/tool/input/{parser,times}.cpp
)
read -ra parts < <(pkg-config --libs check simdjson fmt zlib)
printf '%s\n' "${sources[@]}" | xargs -P "$(nproc)" -I {} g++ -std=gnu++20 -Iinclude -Isrc -Itests \
    -DSOURCE_ROOT="\"$PWD\"" -DBUILD_ROOT="\"$PWD\"" -c {} -o {}.o
g++ "${sources[@]/%/.o}" -Wl,--wrap=latmet_set_logger "${library[@]}" "${parts[@]}" -o test-library

# These fail by their exit status. One expects the library to be no newer than its headers.
sed -i 's/LATMET_VERSION_STRING) == 0/LATMET_VERSION_STRING) > 0/' tests/programs/every_macro.c
for compiler in 'gcc -O0' 'gcc -O2' 'g++ -O2 -x c++' 'clang -O2' 'clang++ -O2 -x c++'; do
    $compiler -Iinclude tests/programs/every_macro.c -x none "${library[@]}" -o program
    LATMET=log=none ./program
done
for source in tests/host/timed_malloc.c tests/consumer/main.{c,cpp}; do
    gcc -O2 -Iinclude "$source" "${library[@]}" -lstdc++ -pthread -o program
    LATMET=log=none ./program >/dev/null
done

echo "Reading a daemon of $first_release with today's command..."
meson setup old -Dtool=disabled -Dman=disabled -Dbuildtype=plain >/dev/null
ninja -C old --quiet contrib/examples/{exampled,drive}
scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$scratch"' EXIT
LATMET="log=none; period=100ms; publish=$scratch/published" \
    old/contrib/examples/exampled "$scratch/socket" "$scratch/journal" &
# expect LINE ARGUMENTS: sooner or later, the command prints that line.
expect() {
    for _ in {1..200}; do
        [[ $'\n'$("$root/build/src/tool/latmet" "${@:2}" 2>&1)$'\n' != *$'\n'$1$'\n'* ]] || return 0
        sleep 0.1
    done
    echo "latmet ${*:2} did not print $1." >&2
    return 1
}
old/contrib/examples/drive "$scratch/socket" 'put cart 3' 'get cart' >/dev/null
counts=(report --format csv --columns 'count,slow_count' "$scratch/published")
expect request,2,0 "${counts[@]}"
"$root/build/src/tool/latmet" set "$scratch/published/exampled" request:limit=1ns >/dev/null
expect '*"request:limit=1ns"*' merge "$scratch/published"
old/contrib/examples/drive "$scratch/socket" 'get cart' >/dev/null
expect request,3,1 "${counts[@]}"

./test-library >results 2>failures || true
sed -n 's/^not ok [0-9]* //p' results | sort >failed
if ! grep '^[a-z]' "$root/tests/released/corrected.txt" | sort | diff - failed || ! grep -q '^ok' results; then
    cat failures >&2
    echo "The tests that fail are not those of tests/released/corrected.txt." >&2
    exit 1
fi
echo "$(grep -c '^ok' results) passed, 0 failed, $(wc -l <failed) skipped"
