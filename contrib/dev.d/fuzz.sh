# usage: fuzz [SECONDS [TARGETS]]  run libFuzzer on each target, 300 s by default
# shellcheck shell=bash disable=SC2154

seconds=${1:-300}
targets=("${@:2}")
[ ${#targets[@]} -gt 0 ] || targets=(settings escaping figures snapshot formula)
[[ $seconds =~ ^[1-9][0-9]*$ ]] || { echo "fuzz: \"$seconds\" is not a number of seconds" >&2 && exit 2; }

need_packages "${library_packages[@]}" "${tool_packages[@]}" check clang libclang-rt-dev
CC=clang CXX=clang++ configure build-fuzz -Dtests=enabled -Dtool=enabled -Dman=disabled \
    -Doptimization=1 -Ddebug=false -Db_sanitize=address,undefined -Db_lundef=false \
    -Dcpp_args='-fsanitize=fuzzer-no-link -fno-sanitize-recover=all -gline-tables-only'
ninja -C build-fuzz --quiet "${targets[@]/#/tests/fuzz/fuzz-}"

status=0
for target in "${targets[@]}"; do
    work=build-fuzz/fuzzing/$target
    mkdir -p "$work/corpus"
    if "build-fuzz/tests/fuzz/fuzz-$target" -max_total_time="$seconds" -timeout=20 -max_len=4096 \
        -print_funcs=0 -artifact_prefix="$work/" "$work/corpus" "tests/fuzz/inputs/$target" \
        >"$work/log" 2>&1; then
        echo "$target: nothing found. $(tail -n 1 "$work/log")"
    else
        grep -v '^#[0-9]' "$work/log" | tail -n 60 >&2
        echo "$target: FAILED. Fix it, and keep the input in tests/fuzz/inputs/$target." >&2
        status=1
    fi
done
exit "$status"
