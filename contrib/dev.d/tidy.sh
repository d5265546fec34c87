# Runs clang-tidy for the command `lint`.
#
# Most of clang-tidy's time on one file goes to the headers that the file includes. So the files of
# a folder are pasted into one batch, in which each header is read once. If a batch fails, each half
# of it is tried, down to single files. Only a single file's findings are shown, so a fault that
# comes from pasting, such as a private name that two files have, costs time and fails nothing.
# shellcheck shell=bash disable=SC2154

# Older versions go through every system header, which takes three times as long.
tidy='clang-tidy-22'
lint_build=build-lint
work=$PWD/$lint_build/tidy

# Writes $work/commands, with a line for each source file: its path, a tab, and its compiler options.
# It drops GCC's precompiled headers, which Clang cannot read, and an option that only the fast path
# can be compiled with.
list_compile_commands() {
    rm -rf "$work"
    mkdir -p "$work/tests"
    cp tests/.clang-tidy "$work/tests"
    jq -r 'unique_by(.file)[] | (.file | ltrimstr("../")) + "\t" + (.command
        | sub("^.*? -I"; "-I") | sub(" -MD .*"; "")
        | gsub(" -include [^ ]*pch[^ ]*| -fpch-preprocess| -mgeneral-regs-only"; ""))' \
        "$lint_build/compile_commands.json" >"$work/commands"
}

# options_of FILE: a file of tests has the options of the joined file in its folder. Any other file
# that Meson does not build gets the options of an example.
options_of() {
    awk -F '\t' -v file="$1" -v joined="${1%/*}/joined" '
        $1 == file || (options == "" && file ~ /cpp$/ && index($1, joined) == 1) { options = $2 }
        END { if (options == "") exit 1; print options }' "$work/commands" ||
        case $1 in
        *.c) echo "-std=gnu11 -Wall -Wextra" ;;
        *) echo "-std=gnu++20 -Wall -Wextra -I../src -I../tests" ;;
        esac
}

# run_tidy FILE LIKE [TIDY OPTIONS]: checks FILE with the compiler options of the file LIKE.
run_tidy() {
    local file options
    file=$(realpath "$1")
    mapfile -t options < <(options_of "$2" | xargs printf '%s\n')
    env -C "$lint_build" "$tidy" --quiet "${@:3}" "$file" -- "${options[@]}" -I../include -Wno-error \
        -Wno-unknown-warning-option -Wno-ignored-optimization-argument 2>&1 | sed '/ generated\.$/d'
}

# Prints the files as one, with every #include first. A file of tests gets a namespace of its own.
paste_files() {
    local file number=0
    awk '/^#if/ { depth++ } /^#endif/ { depth-- } /^#include/ && !depth && !seen[$2]++' "$@"
    for file; do
        number=$((number + 1))
        ! grep -q '^TEST' "$file" || echo "namespace file_$number {"
        # A file's repeated #include stays, for clang-tidy to find.
        awk '/^#if/ { depth++ } /^#endif/ { depth-- } !/^#include/ || depth || seen[$2]++' "$file"
        ! grep -q '^TEST' "$file" || echo "}"
    done
}

# tidy_batch FILES: they have the same compiler options.
tidy_batch() {
    local batch status=0 folder=$work
    if [ $# = 1 ]; then
        run_tidy "$1" "$1" "${tidy_options[@]}"
        return
    fi
    [[ $1 != tests/* ]] || folder=$work/tests
    batch=$folder/$(tr / - <<<"${1%.cpp}")-and-$(($# - 1))-more.cpp
    paste_files "$@" >"$batch"
    ! run_tidy "$batch" "$1" "${tidy_options[@]}" >"$batch.log" || return 0
    echo "Splitting a batch, because of ${batch#"$PWD"/}.log"
    tidy_batch "${@:1:$#/2}" || status=1
    tidy_batch "${@:$#/2+1}" || status=1
    return "$status"
}

# Prints the batches, a line each, the largest first. A file stands alone if it is C, has a main, or
# defines a macro for its headers. The library is written to be one file, so it is one batch.
group_into_batches() {
    local file key
    for file; do
        if [[ $file == *.c ]] || grep -qE '^(int main|#define LATMET_|extern "C")' "$file"; then
            key=$file
        elif [[ $file == src/* && $file != src/tool/* ]]; then
            key=library
        else
            key=$(dirname "$file")$(options_of "$file" | sed -E 's/(^| )-I[^ ]*//g')
        fi
        printf '%s\t%s\n' "$key" "$file"
    done | awk -F '\t' '{ files[$1] = files[$1] " " $2; count[$1]++ }
        END { for (key in files) print count[key] files[key] }' | sort -rn | cut -d ' ' -f 2-
}

# Runs tidy_batch on each line of the input, as many at once as there are CPUs.
tidy_batches() {
    local batch
    while read -ra batch; do
        while [ "$(jobs -rp | wc -l)" -ge "$(nproc)" ]; do wait -n || true; done
        { tidy_batch "${batch[@]}" || touch "$work/failed"; } &
    done
    wait
    [ ! -e "$work/failed" ]
}

# Prints the value for --checks that keeps only the static analyzer's checks in .clang-tidy.
analyzer_checks() {
    echo "-*,$(grep -oE -- '-?clang-analyzer-[^,]*' .clang-tidy | paste -sd ,)"
}

# tidy_quickly FILES: runs every check but the static analyzer, in batches. The analyzer takes longer
# than all the others together, so it gets only the library's files, and searches less far in them.
tidy_quickly() {
    local status=0 tidy_options=('--checks=-clang-analyzer-*')
    group_into_batches "$@" | tidy_batches || status=1
    tidy_options=("--checks=$(analyzer_checks)" --extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=5000})
    printf '%s\n' "$@" | grep ^src/ | grep -v ^src/tool/ | tidy_batches || status=1
    return "$status"
}

# tidy_thoroughly FILES: runs every check on each file by itself, which also shows a missing #include.
tidy_thoroughly() {
    local tidy_options=()
    printf '%s\n' "$@" | tidy_batches
}
