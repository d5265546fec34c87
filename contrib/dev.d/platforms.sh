# usage: platforms        test the single file: here, with autotools, with glibc 2.28 and with musl
# shellcheck shell=bash disable=SC2154

need_packages autoconf automake make musl-tools
configure_everything
if [ "$(uname -m)" != x86_64 ] || ! command -v micromamba >/dev/null; then
    echo "platforms: this needs x86-64, and micromamba to install conda-forge's glibc 2.28." >&2
    exit 1
fi

root=$PWD
work=$root/build-platforms/work
single=$work/single-file
toolchain=$root/build-platforms/gcc-10-glibc-2.28
old_gcc=$toolchain/bin/x86_64-conda-linux-gnu
old_libc=$toolchain/x86_64-conda-linux-gnu/sysroot/lib64
suites=(unit/test-unit library/test-library host/test-host host/test-failures incidents/test-incidents)
warnings=(-Wall -Wextra -Wshadow -Wconversion)
[ -z "${CI:-}" ] || warnings+=(-Werror)
export LATMET_TEST_REQUIRE_PROGRAMS=1

expect_slow_call() {
    expect_text 'Warning: Note very large processing time from ' env LATMET=log=stderr "$@"
}

# Runs the functions, as many at once as there are CPUs. Shows the output of those that fail.
run_steps() {
    local step failed=()
    for step; do
        while [ "$(jobs -rp | wc -l)" -ge "$(nproc)" ]; do wait -n || true; done
        (
            began=$SECONDS
            "$step" >"$work/$step.log" 2>&1
            touch "$work/$step.passed"
            echo "ok: $step, in $((SECONDS - began)) s"
        ) &
    done
    wait
    for step; do
        [ -f "$work/$step.passed" ] || failed+=("$step")
    done
    for step in "${failed[@]}"; do
        grep -v '^ok ' "$work/$step.log" | tail -n 60 >&2 || true
    done
    [ ${#failed[@]} = 0 ] || fail "${failed[*]}"
}

# compile_single_file NAME COMPILER: makes $work/NAME/latmet.o with the command that the file gives.
compile_single_file() {
    mkdir -p "$work/$1"
    env -C "$single" "$2" "${stated_command[@]:1}" "${warnings[@]}" -o "$work/$1/latmet.o"
}

# build_programs NAME shared|static C-COMPILER [FLAGS]: builds the programs that the suite `programs`
# runs, at the paths where it looks for them.
build_programs() {
    local tree=$work/$1-$2 library=("$work/$1/latmet.o") from=contrib/examples
    local cc=("${@:3}" -O1 -pthread "-I$single")
    mkdir -p "$tree/$from" "$tree/tests/programs"
    if [ "$2" = shared ]; then
        "${cc[@]}" -shared "${library[@]}" -lm -o "$tree/liblatmet.so" \
            -Wl,--no-undefined,-z,nodelete,--version-script=src/api/latmet.map
        library=("$tree/liblatmet.so")
    else
        cc+=(-static)
    fi
    library+=(-lm)
    "${cc[@]}" $from/{exampled,trouble,unix_socket}.c "${library[@]}" -o "$tree/$from/exampled"
    "${cc[@]}" $from/{exampled,trouble,unix_socket}.c -DLATMET_DISABLE -o "$tree/$from/exampled-without-latmet"
    "${cc[@]}" $from/{epoll_server,unix_socket}.c "${library[@]}" -o "$tree/$from/epoll-server"
    "${cc[@]}" $from/{drive,unix_socket}.c -o "$tree/$from/drive"
    "${cc[@]}" $from/logger.c "${library[@]}" -o "$tree/$from/logger"
    "${cc[@]}" tests/programs/subject.c "${library[@]}" -o "$tree/tests/programs/subject"
    "${cc[@]}" tests/programs/every_macro.c "${library[@]}" -o "$tree/every-macro"
    "${cc[@]}" tests/consumer/main.c "${library[@]}" -o "$tree/consumer"
}

# run_programs TREE LIBC
run_programs() {
    local subject=$work/$1/tests/programs/subject
    cd "$work/$1" || exit
    expect_text "$2" "$subject" libc
    LATMET=log=none ./every-macro
    expect_slow_call ./consumer
    LATMET_TEST_PLATFORM_ROOT=$PWD "$root/build/tests/programs/test-programs"
    # This system's command reads the service that three workers leave.
    touch stop
    LATMET="log=stderr; publish=runs" "$subject" workers
    expect_text request,6000 "$root/build/src/tool/latmet" report --format csv --columns count runs
}

# run_suites_on NAME SUITES: links each suite with $work/NAME/latmet.o in place of the library,
# and runs it.
run_suites_on() {
    local suite link program
    for suite in "${@:2}"; do
        link=$(ninja -C build -t commands "tests/$suite" | tail -n 1)
        program=$work/$1/${suite#*/}
        [[ $link == *' src/liblatmet.a '* ]] || fail "$suite is not linked with the static library"
        env -C build sh -c "${link// src\/liblatmet.a/ \"\$1\"} -o \"\$2\"" sh "$work/$1/latmet.o" "$program"
        "$program"
    done
}

# The compiler finds most clashes between the pasted files. But two private functions with the same
# name would overload each other, and a call could go to the wrong one. So this gives each anonymous
# namespace a name, and has Clang list what each declares.
check_private_names() {
    local names clashes
    names=$(awk '
        /^namespace \{$/ { inside = 1; print "namespace { namespace private_" NR " {} using namespace private_" NR ";"
                           opening = "namespace private_" NR " {"; print opening; next }
        inside && /^using [a-z:]*::[A-Za-z_]*;$/ { print "}" $0 opening; next }
        inside && /^\} \/\/ namespace$/ { inside = 0; print "}" }
        { print }' "$single/latmet.cpp" |
        clang++ -std=c++20 -fno-exceptions -fsyntax-only -Xclang -ast-list "-I$single" -x c++ - |
        grep -E '::private_[0-9]+::\w+$' | sort -u)
    clashes=$(sed -E 's/\(anonymous namespace\)::private_[0-9]+:://' <<<"${names}" | sort | uniq -d)
    [ -z "$clashes" ] || fail "two files have a private name in common: $clashes"
}

build_here() {
    compile_single_file here "${stated_command[0]}"
    cc tests/consumer/main.c "-I$single" "$work/here/latmet.o" -pthread -lm -o "$work/here/consumer"
    expect_slow_call "$work/here/consumer"
    cc -shared "$work/here/latmet.o" -pthread -lm -Wl,--no-undefined -o "$work/here/host.so"
    diff <(nm -D --defined-only "$work/here/host.so" | awk '{ print $3 }' | sort) \
        <(sed -n 's/^ *\(latmet_.*\);/\1/p' src/api/latmet.map | sort)
}

build_with_autotools() {
    cp -r contrib/examples/autotools "$work"
    cd "$work/autotools" || exit
    cp -r "$single" vendor
    autoreconf --install
    mkdir copy system
    # No other step compiles the single file without optimisation.
    env -C copy ../configure CXXFLAGS=-O0
    make -C copy
    expect_slow_call copy/saver
    [[ $(readelf -d copy/saver) != *@(liblatmet|libstdc++)* ]] || fail "the copy needs a library"
    env -C system PKG_CONFIG_PATH="$root/build/meson-uninstalled" ../configure --with-system-latmet
    make -C system
    expect_text liblatmet.so.0 readelf -d system/saver
    expect_slow_call LD_LIBRARY_PATH="$root/build/src" system/saver
}

build_with_old_glibc() {
    local tree=$work/old-shared
    local run_with_it=("-Wl,--dynamic-linker=$old_libc/ld-2.28.so,--disable-new-dtags,-rpath,$old_libc")
    [ -x "$old_gcc-g++" ] || micromamba create --quiet --yes --prefix "$toolchain" \
        --override-channels --channel conda-forge gxx_impl_linux-64=10 sysroot_linux-64=2.28
    compile_single_file old "$old_gcc-g++"
    build_programs old shared "$old_gcc-gcc" "${run_with_it[@]}"
    local cpp=("$old_gcc-g++" -pthread "-I$single" "${run_with_it[@]}" -static-libstdc++ -static-libgcc)
    "${cpp[@]}" -std=c++20 contrib/examples/batch.cpp "$tree/liblatmet.so" -o "$tree/contrib/examples/batch"
    "${cpp[@]}" -std=c++11 tests/consumer/main.cpp "$tree/liblatmet.so" -o "$tree/cpp-consumer"
    expect_slow_call "$tree/cpp-consumer"
}

build_with_musl() {
    compile_single_file musl musl-gcc
    build_programs musl shared musl-gcc
    build_programs musl static musl-gcc
}

suites_here() { run_suites_on here "${suites[@]}"; }
suites_with_gcc_10() { run_suites_on old unit/test-unit library/test-library; }
programs_with_old_glibc() { run_programs old-shared 'glibc 2.28'; }
programs_with_shared_musl() { run_programs musl-shared musl; }
programs_with_static_musl() { run_programs musl-static musl; }

# This builds the plug-ins and programs that the suites use.
meson compile -C build >/dev/null
rm -rf "$work"
contrib/dev single-file "$single"
read -ra stated_command < <(sed -n 's|^//     \(c++ .*\)|\1|p' "$single/latmet.cpp")
grep -qxF "${stated_command[*]//-/\\-}" man/latmet.7 || fail "latmet(7) states another command"

run_steps build_with_old_glibc build_here build_with_musl build_with_autotools check_private_names
run_steps suites_here programs_with_{old_glibc,shared_musl,static_musl} suites_with_gcc_10
echo "$(cat "$work"/*.log | grep '^ok ' | grep -vc '# SKIP') passed, 0 failed," \
    "$(cat "$work"/*.log | grep -c '^ok .*# SKIP') skipped"
