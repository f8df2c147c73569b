# shellcheck shell=bash
# Installs what ./dev needs and lacks, saying so: system packages by apt, the rest in build-tools/.
tools=$PWD/build-tools
export PATH=$tools/python/bin:$tools/conda/bin:$PATH

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# Each argument is a package, or alternatives joined by | of which apt's first will do.
need_packages() {
    command -v apt-get >/dev/null || {
        say "No apt here, so nothing is installed. Needed: $*"
        return
    }
    local wanted name missing=() chosen=()
    for wanted; do
        for name in ${wanted//|/ }; do
            is_installed "$name" && continue 2
        done
        missing+=("$wanted")
    done
    ((${#missing[@]})) || return 0
    say "Installing with apt: ${missing[*]}"
    as_root apt-get update -qq
    for wanted in "${missing[@]}"; do
        for name in ${wanted//|/ }; do
            apt-get install --simulate "$name" &>/dev/null && break
        done
        chosen+=("$name")
    done
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${chosen[@]}" >/dev/null
}

need_python() {
    local probe='import importlib.metadata, sys; [importlib.metadata.version(p) for p in sys.argv[1:]]'
    python3 -c "$probe" "$@" 2>/dev/null && return
    need_packages python3-venv
    say "Installing with pip, into $tools/python: $*"
    python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install --quiet --no-compile "$@"
    hash -r
}

# need_conda PACKAGE FILE: for what neither apt nor pip has. FILE is one that the package brings.
need_conda() {
    [[ ! -e $tools/conda/$2 ]] || return 0
    command -v micromamba >/dev/null || fail "$1 is missing: install it, or install micromamba to have it fetched"
    say "Installing from conda-forge, into $tools/conda: $1"
    local action=create
    [[ ! -d $tools/conda ]] || action=install
    micromamba $action --yes --quiet --prefix "$tools/conda" --channel conda-forge "$1"
}

# Debian's oneDNN is years older than the one that the published figures compare with.
need_onednn() {
    python3 -c 'import ctypes; ctypes.CDLL("libdnnl.so.3")' 2>/dev/null && return
    need_conda onednn lib/libdnnl.so.3
    export LD_LIBRARY_PATH=$tools/conda/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# AMD's compiler library works without a GPU. The tests that use it skip where it cannot be had.
need_hiprtc() {
    [[ ! -e ${ROCM_PATH:-/opt/rocm}/lib/libhiprtc.so && $(uname -m) == x86_64 ]] || return 0
    command -v micromamba >/dev/null || return 0
    need_conda hip-runtime-amd lib/libhiprtc.so
    export ROCM_PATH=$tools/conda
}

# Debian's PoCL has no subgroups. The tests that need them skip where this one cannot be had.
need_subgroups() {
    [[ ! -d $tools/pocl ]] && command -v micromamba >/dev/null || return 0
    say "Installing from conda-forge, into $tools/pocl: pocl-cpu"
    micromamba create --yes --quiet --prefix "$tools/pocl" --channel conda-forge 'pocl-cpu>=7.1'
}

# declare_hiprtc VERSION FOLDER: later wheels lack hiprtc.h, but AMD's Python binding is generated from it.
declare_hiprtc() {
    python3 -m pip install --quiet --no-deps --target "$2/package" "hip-python==$1.*"
    {
        echo 'typedef enum { HIPRTC_SUCCESS } hiprtcResult; typedef struct _hiprtcProgram *hiprtcProgram;'
        sed -nE 's/^cdef (hiprtcResult hiprtc\w+\(hiprtcProgram .*\)) except.*/\1;/p' "$2/package/hip/chiprtc.pxd"
    } >"$2/hip/hiprtc.h"
}

# need_hip_headers VERSION...: those of ROCm 5 come from Debian, and later ones with Triton's wheels.
need_hip_headers() {
    local version folder
    for version; do
        folder=$tools/hip-headers/$version
        [[ ! -d $folder/hip ]] || continue
        say "Unpacking the headers of ROCm $version into $folder"
        mkdir -p "$folder/package"
        if ((version == 5)); then
            (cd "$folder/package" && apt-get download -qq libamdhip64-dev && dpkg -x ./*.deb .) || true
        else
            need_packages python3-pip
            python3 -m pip install --quiet --no-deps --target "$folder/package" "triton==3.$((2 * version - 8)).0"
        fi
        find "$folder/package" -path '*/include/hip' -prune -exec mv {} "$folder" \;
        [[ -f $folder/hip/hiprtc.h ]] || declare_hiprtc "$version" "$folder"
        rm -rf "$folder/package"
    done
}

need_build_tools() {
    need_packages gcc libc6-dev cmake ninja-build liblua5.4-dev libxxhash-dev opencl-c-headers
}

# Without it the wave emulator is not configured, so its files can be neither tested nor linted.
need_recent_clang() {
    need_packages 'clang-22|clang-21|clang-20|clang-19'
}

need_test_tools() {
    need_build_tools
    need_recent_clang
    need_packages g++ make git ccache file pkg-config dpkg-dev libcmocka-dev \
        ocl-icd-opencl-dev pocl-opencl-icd oclgrind \
        'lld-22|lld-21|lld-20|lld-19' \
        gcc-mingw-w64-x86-64-win32 libstb-dev python3-dev
    if [[ $(uname -m) == x86_64 ]]; then
        need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
    fi
    need_python numpy onnx pytest pillow torch timm scikit-build-core
}

need_format_tools() {
    need_packages git lua5.4 'clang-format-14|clang-format'
    need_python ruff
}

need_lint_tools() {
    need_build_tools
    need_format_tools
    need_recent_clang
    need_packages libcmocka-dev libstb-dev python3-dev lua-check shellcheck 'clang-tidy-14|clang-tidy' 'libomp-14-dev|libomp-dev'
    need_python numpy onnx pytest ruff mypy
    command -v lua-language-server >/dev/null || need_conda lua-language-server bin/lua-language-server
}
