#!/usr/bin/env bash
# kernmill inside other people's builds.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/support.sh"
source "$(dirname "$0")/../generator/tiny_op.sh"

# compile_all COMPILER [OPTION]... -- SOURCE...: objects into this folder, through any cache.
compile_all() {
    local command=()
    while [[ $1 != -- ]]; do command+=("$1") && shift; done
    # shellcheck disable=SC2086 # an empty launcher is no word
    printf '%s\0' "${@:2}" | xargs -0 -n 1 -P "$(nproc)" $CMAKE_C_COMPILER_LAUNCHER "${command[@]}" -c
}

# One op, layout and type may add this much to a stripped program.
expect_small() {
    local limit=500000 added
    echo 'int main(void) { return 0; }' | cc -s -xc - -o empty
    strip -o stripped "$1"
    added=$(($(stat -c %s stripped) - $(stat -c %s empty)))
    echo "kernmill adds $added bytes"
    ((added < limit)) || fail "the limit is $limit. The largest parts: $(nm -St d --size-sort "$1" | tail -n 20)"
}

test_consumer_of_the_debian_package() {
    need_program dpkg-shlibdeps
    cpack --config "$BINARY_FOLDER/CPackConfig.cmake" -B packages >/dev/null
    dpkg-deb -x packages/*.deb root
    dpkg-deb -f packages/*.deb Depends >depends
    expect_text liblua5.4 depends
    tar -tf packages/*.tar.gz >listing
    expect_text share/man/man1/kernmill-gen.1 listing
    expect_text ".SH BENCH" root/usr/share/man/man1/kernmill.1
    cp -r "$examples/consumer" .
    build consumer "-DCMAKE_PREFIX_PATH=$PWD/root/usr"
    expect_equal "12 16 24 28" "$(out/consumer)"
    expect_equal "12 16 24 28" "$(KERNMILL_ISA=portable out/consumer)"
    expect_small out/consumer
    # Some of the largest catalogs. They have other kernels than the program's, which sets `fastest`.
    for choice in conv_fwd/GNHWC/U8 conv_fwd/NHWGC/BF16 conv_bwd_data/GNHWC/FP8; do
        sed -i -E "s|conv_\w+/\w+/\w+|$choice|; s| CLI checker||" consumer/CMakeLists.txt
        build consumer
        expect_small out/consumer
        sed -i 's|/c")|/c" CLI checker)|' consumer/CMakeLists.txt
        build consumer
        for isa in avx512_bf16 avx2; do
            KERNMILL_ISA=$isa out/checker check "$choice/c" --edges
        done
    done
}

test_consumer_from_git() {
    git -C "$SOURCE_FOLDER" ls-files -z --cached --others --exclude-standard >files || skip "no git checkout"
    git init -q origin
    tar -C "$SOURCE_FOLDER" --null -T files --ignore-failed-read -c | tar -C origin -x
    git -C origin add .
    git -C origin -c user.name=test -c user.email=test@localhost commit -qm snapshot
    cp -r "$examples/consumer" .
    sed -i 's|FP32/c|&/direct|' consumer/CMakeLists.txt
    build consumer "-DKERNMILL_GIT_URL=file://$PWD/origin"
    expect_equal "12 16 24 28" "$(out/consumer)"
}

test_pkg_config_and_the_shared_library() {
    install_for_pkg_config
    printf '#include <kernmill_names.h>\n#include <stdio.h>\nint main(void) { puts(km_version()); }\n' >main.c
    # shellcheck disable=SC2046
    cc main.c $(pkg-config --cflags --libs kernmill) -o main
    expect_equal "kernmill-gen $(./main)" "$(prefix/bin/kernmill-gen --version)"
    expect_equal "$(grep -ohP '^KM_API [^(]*\b\Kkm_\w+' prefix/include/*.h | sort)" \
        "$(nm -D --defined-only --format=just-symbols "$LD_LIBRARY_PATH/libkernmill.so" | sort)"
}

# So threads can share any plan, a run allocates nothing, and the library never prints or exits.
test_no_state_and_no_side_effects() {
    local catalog=$BINARY_FOLDER/lib/libkernmill_catalog.a loud='printf|fprintf|puts|fputs|fwrite|perror|_?exit|abort'
    nm -u --format=just-symbols "$catalog" >kernel_calls
    nm -u --format=just-symbols "$BINARY_FOLDER/lib/libkernmill.a" >runtime_calls
    expect_text km_offer kernel_calls
    expect_equal "" "$(grep -xE "$loud|(m|c|re|aligned_)alloc|posix_memalign|mmap" kernel_calls; grep -xE "$loud" runtime_calls)"
    expect_equal "" "$(size -A "$catalog" | awk '/^\.t?(data|bss)/ && !/\.rel\.ro/ && $2 > 0')"
}

# The objects that a build compiles.
rebuilt() {
    cmake --build out | grep -oP 'Building C object \S*/\K\w+(?=\.c\.o)' | sort | paste -sd' ' || true
}

edits_rebuild_only_what_changed() {
    install_moved
    mkdir 'a [b]' && cd 'a [b]'
    write_tiny_op app/mine
    echo 'return { pins = { { query = "tiny", file = "layers.txt" } } }' >app/kernels.lua
    echo "size=2x2" >app/layers.txt
    printf '#include "cat.h"\n#include "dog.h"\nint main(void) { const km_catalog *a = &cat, *b = &dog; return a == b; }\n' >app/main.c
    put app/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.22)
project(app C)
find_package(kernmill REQUIRED)
kernmill_add_kernels(cat MANIFEST kernels.lua TEMPLATES mine)
kernmill_add_kernels(dog KERNELS tiny/AB/FP32/c/plain TEMPLATES mine)
add_executable(app main.c)
target_link_libraries(app PRIVATE cat dog)
END
    build app -G "$1"
    out/app
    expect_equal "" "$(rebuilt)"
    echo "int kmc_added;" >>app/mine/ops/tiny/plain.c.in
    expect_equal "cat_binaries cat_tiny_plain dog_tiny_plain" "$(rebuilt)"
    echo "size=3x3" >>app/layers.txt
    expect_equal "cat cat_binaries" "$(rebuilt)"
    sed s/plain/second/g app/mine/ops/tiny/plain.variant.lua >app/mine/ops/tiny/second.variant.lua
    sed 's/plain/second/g; /added/d' app/mine/ops/tiny/plain.c.in >app/mine/ops/tiny/second.c.in
    expect_equal "cat cat_binaries cat_tiny_second" "$(rebuilt)"
    echo 'return { kernels = { "tiny/NHWC" } }' >app/kernels.lua
    cmake --build out &>log && fail "a query that matches nothing did not stop the build"
    expect_text AB_AB log
    echo 'return { pins = { { query = "tiny/*/*/*/plain", file = "layers.txt" } } }' >app/kernels.lua
    expect_equal "cat cat_binaries" "$(rebuilt)"
}

test_edits_with_make() {
    need_program make
    edits_rebuild_only_what_changed "Unix Makefiles"
}

test_edits_with_ninja() {
    need_program ninja
    edits_rebuild_only_what_changed Ninja
}

test_an_invalid_pin_stops_the_build() {
    install_moved
    local pin problem cause query=conv_fwd/NWGC,NHWGC,NDHWGC/FP32/opencl/general
    for pin in "in=2x2 filter=3|more than the padded input's 2" "in=*x2 filter=3|on axis 1" \
        "in=*x* filter=3 post=rellu|unknown step 'rellu'" "in=*x* filter=3 zero=1|needs an integer type"; do
        IFS='|' read -r problem cause <<<"$pin"
        write_ahead_app "" $query "c=1 k=1 in=9x9 filter=3" "c=1 k=1 $problem"
        cmake -S app -B out >/dev/null
        cmake --build out --target ahead &>log && fail "'$problem' did not stop the build"
        expect_text "the pin 'c=1 k=1 $problem' of $query: " log
        expect_text "$cause" log
    done
    # These suit few of the values that stand in for open ones, or none.
    write_ahead_app "" $query "c=1 k=1 in=*x* filter=5000"
    build app
    write_ahead_app "" reduce/ROW/FP32/opencl "shape=* axes=0,7"
    build app
}

test_an_older_release_in_the_prefix() {
    local data=prefix/share/kernmill
    echo 'error("moved")' | put $data/templates/ops/gemm/moved.variant.lua
    echo '#error moved' | put $data/runtime/moved.c
    echo '#error moved' | put $data/templates/lib/sum.c.in
    cmake --install "$BINARY_FOLDER" --prefix prefix >/dev/null
    prefix/bin/kernmill-gen --vendor -o installed gemm/NN/FP32/c
    kernmill-gen --vendor -o built gemm/NN/FP32/c
    diff -rq installed built
}

test_pooling_example() {
    "$BINARY_FOLDER/bin/pool_kernmill" check 'pool/*/*/c' --edges --views --with post=bias,relu --isolate
    "$BINARY_FOLDER/bin/pool_kernmill" check 'pool/*/*/c' --edges --data nonfinite
    "$BINARY_FOLDER/bin/pool_kernmill" devices | grep -q '^opencl [0-9]' || skip "no OpenCL device"
    "$BINARY_FOLDER/bin/pool_kernmill" check 'pool/*/*/opencl' --edges --rotate --views --with post=bias,relu
}

# write_ahead_app ARCH QUERY PIN...: a project in app/ whose catalog compiles those pins in the build.
# `more` may hold further arguments of kernmill_add_kernels.
write_ahead_app() {
    printf 'return { pins = { %s } }\n' "$(printf "{ query = '$2', problem = '%s' }, " "${@:3}")" | put app/kernels.lua
    put app/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.22)
project(app C)
if(CMAKE_CROSSCOMPILING)
  add_subdirectory("$SOURCE_FOLDER" kernmill)
else()
  find_package(kernmill REQUIRED)
endif()
kernmill_add_kernels(ahead MANIFEST kernels.lua TEMPLATES "$examples/pooling/templates" ARCHS $1 ${more:-})
add_executable(embedded "$SOURCE_FOLDER/tests/packaging/embedded.c")
target_link_libraries(embedded PRIVATE ahead)
END
}

test_archs_serve_any_image_size() {
    ldconfig -p | grep -c libnvrtc >/dev/null || [[ -d /usr/local/cuda ]] || skip "no NVRTC"
    local layer="c=32 k=48 filter=3 pad=1 post=bias,relu" problems=() height width
    install_moved
    more="KERNELS pool/NHWC/FP16/opencl" write_ahead_app sm_90 conv_fwd/NHWGC/FP16/hip "$layer in=*x*"
    build app 2>>notes
    expect_text "OpenCL has no offline compiler" build.log notes
    for height in 1 4 7 90 2160; do
        for width in 1 6 7 333 3840; do problems+=("$layer in=${height}x$width"); done
    done
    problems+=("n=3 g=2 c=5 k=7 in=30x31 filter=5" "g=4 c=2 k=1 in=22x10 filter=2" "n=32 c=1 k=64 in=56x56 filter=3")
    expect_equal ready "$(out/embedded sm_90 "${problems[@]}" | sort -u)"
    expect_equal unsupported "$(out/embedded sm_90 "c=8 k=8 in=9x9 filter=3 post=tanh")"
    expect_equal unsupported "$(out/embedded sm_86 "${problems[0]}")"
}

pool_pins=("c=24 in=*x* window=3 fn=* post=relu" "c=8 in=6x6 post=tanh")
pool_problems=("c=24 in=77x301 window=3 post=relu" "c=24 in=5x9 window=3 fn=average post=relu"
    "c=8 in=6x6 post=tanh" "n=3 c=5 in=31x17 window=4")

test_archs_for_amd_in_a_cross_build() {
    [[ -e ${ROCM_PATH:-/opt/rocm}/lib/libhiprtc.so ]] || skip "no hiprtc"
    need_program aarch64-linux-gnu-gcc
    need_program qemu-aarch64
    write_ahead_app gfx1100 pool/NHWC/FP16/hip "${pool_pins[@]}"
    build app --toolchain "$SOURCE_FOLDER/tests/packaging/aarch64.cmake"
    expect_text amdgcn-amd-amdhsa--gfx1100 out/embedded
    expect_equal "ready ready ready ready unsupported" \
        "$(qemu-aarch64 -L /usr/aarch64-linux-gnu out/embedded gfx1100 "${pool_problems[@]}" "c=8 in=6x6 post=elu:1" | xargs)"
}

# The emulator compiles them in the build, and then runs them with its compiler out of reach.
test_archs_run_with_only_a_driver() {
    local chip=gfx90a:sramecc+:xnack-
    install_moved
    more="CLI own" write_ahead_app gfx90a pool/NHWC/FP16/hip "${pool_pins[@]}"
    cmake -S app -B out >/dev/null
    emulate $chip cmake --build out >/dev/null
    mkdir driver
    ln -s "$BINARY_FOLDER/tests/emulator/rocm7/libamdhip64.so.7" driver
    printf '%s\n' "${pool_problems[@]}" >problems.txt
    emulate $chip env "LD_LIBRARY_PATH=$PWD/driver" "KERNMILL_CACHE=$PWD/cache" ROCM_PATH= \
        out/own bench pool/NHWC/FP16/hip --file problems.txt --ms 1 --jobs 1
    [[ ! -e cache ]] || fail "it compiled: $(ls cache)"
}

test_vendored() {
    cp "$examples"/vendored/{Makefile,kernels.lua,main.c} .
    make -s kernels
    compile_all cc -O1 -fopenmp -Wall -Wextra -Werror -Ikernels -- main.c kernels/*.c
    cc -fopenmp ./*.o -lm -o layer
    expect_equal "corner 12, edge 18, middle 27" "$(./layer)"
}

test_vendored_with_mingw() {
    need_program x86_64-w64-mingw32-gcc
    kernmill-gen --vendor -o kernels --name my_kernels 'conv_fwd/NHWGC/FP32/*/direct,general'
    compile_all x86_64-w64-mingw32-gcc -O1 -Wall -Wextra -Werror -Ikernels -- "$examples/consumer/main.c" kernels/*.c
    x86_64-w64-mingw32-gcc ./*.o -lm -o consumer.exe
    expect_equal MZ "$(head -c 2 consumer.exe)"
}

# This also runs the NEON kernels.
test_cross_build_for_aarch64() {
    need_program aarch64-linux-gnu-gcc
    need_program qemu-aarch64
    build "$SOURCE_FOLDER" --toolchain "$SOURCE_FOLDER/tests/packaging/aarch64.cmake" -DKERNMILL_TESTS=OFF \
        '-DKERNMILL_KERNELS=*/*/*/c' -DKERNMILL_KERNEL_OPTIONS=-O1 -DCMAKE_COMPILE_WARNING_AS_ERROR=ON
    local kernmill=(qemu-aarch64 -cpu max -L /usr/aarch64-linux-gnu out/bin/kernmill)
    "${kernmill[@]}" check '*/*/*/c' --edges --rotate --isolate
    KERNMILL_ISA=neon "${kernmill[@]}" check 'conv_fwd,gemm/*/*/c' --edges --rotate --seed 2 --with post=bias,gelu
}

test_generated_is_fresh() {
    kernmill-gen -o fresh --name sample --manifest "$SOURCE_FOLDER/generated/kernels.lua"
    diff -rq -x kernels.lua fresh "$SOURCE_FOLDER/generated" || fail "generated/ is stale: run ./dev generate"
}

test_generated_builds_without_lua() {
    sed s/my_kernels/sample/g "$examples/consumer/main.c" | sed 's|"conv_fwd"|"conv_fwd/NHWGC"|' >main.c
    compile_all cc -O1 "-I$SOURCE_FOLDER/generated" "-I$SOURCE_FOLDER/runtime/include" -- main.c "$SOURCE_FOLDER"/generated/*.c
    cc -fopenmp ./*.o "$BINARY_FOLDER/lib/libkernmill.a" -lm -o main
    expect_equal "12 16 24 28" "$(./main)"
}

# A bright pixel on grey: sharpening raises it to the limit and darkens its four neighbours.
test_filter_example() {
    kernmill list 'conv_fwd/GNHWC/FP32/c' &>/dev/null || skip "the catalog is narrow"
    printf 'P6\n# comment\n3 2\n255\n222222222222dF2222' >in.ppm
    for layout in NHWGC gnhwc NCHW NGCHW_GKYXC_NGKHW; do
        filter $layout in.ppm out.ppm
        expect_equal "150 150 150 50 80 100 150 150 150 100 130 150 255 200 100 100 130 150" \
            "$(tail -c 18 out.ppm | od -An -tu1 -w18 | xargs)"
    done
    expect_refusal NHWGC_GKYXC_NHWGK filter HWCN in.ppm never.ppm
    [[ ! -e never.ppm ]] || fail "a refusal left a file"
}

run_test "$1"
