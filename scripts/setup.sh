# shellcheck shell=bash
# What the scripts share: installing what is missing, and building. Sourcing it sets `root`.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
jobs=$(nproc)
missing=()

say() { printf '==> %s\n' "$*" >&2; }
fail() { printf 'error: %s\n' "$*" >&2; exit 2; }

# use_venv FOLDER: the Python environment that the functions below work on.
use_venv() { venv=$1 python=$root/$1/bin/python; }
use_venv .venv

has_program() { command -v "$1" >/dev/null; }
has_library() { pkg-config --exists "$1" 2>/dev/null; }
has_cuda() { nvcc --version 2>/dev/null | grep -E 'release (1[2-9]|[2-9][0-9])' >/dev/null; }

# need PACKAGE CHECK...: notes a Debian package unless the check passes.
need() { "${@:2}" || missing+=("$1"); }

install_missing() {
    ((${#missing[@]})) || return 0
    has_program apt-get || fail "install your system's equivalents of: ${missing[*]}"
    local as_root=()
    if ((EUID != 0)); then
        has_program sudo || fail "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq || say "Going on with the package lists that there are"
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
    missing=()
}

find_python() {
    local name
    for name in python3 python3.{14,13,12,11}; do
        if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$name"
            return
        fi
    done
    fail "Python 3.11 or newer is needed to build; on Ubuntu 22.04, install python3.11"
}

create_venv() {
    local base
    base=$(find_python)
    need "$base-venv" "$base" -c 'import ensurepip' 2>/dev/null
    install_missing
    say "Creating $venv"
    "$base" -m venv --clear "$root/$venv"
}

# install_requirements NAME: brings the environment up to requirements/NAME.txt.
install_requirements() {
    "$python" -c 'import pip' 2>/dev/null || create_venv
    local stamp=$root/$venv/installed-$1
    cat "$root"/requirements/*.txt | cmp -s - "$stamp" && return
    say "Installing requirements/$1.txt into $venv"
    "$python" -m pip install -q --disable-pip-version-check -r "$root/requirements/$1.txt"
    cat "$root"/requirements/*.txt >"$stamp"
}

# set_up build|wheels|test|full|platforms|lint: the last three need all that test does, and each
# needs all that build does.
set_up() {
    need build-essential has_program cc
    need cmake has_program cmake
    need ninja-build has_program ninja
    need pkg-config has_program pkg-config
    need python3 has_program python3
    need libprotobuf-c-dev has_library libprotobuf-c
    need libyaml-dev has_library yaml-0.1
    need libxxhash-dev has_library libxxhash
    need libjansson-dev has_library jansson
    need zlib1g-dev has_library zlib
    need libopenblas-dev has_library openblas
    if [[ $1 != build && $1 != wheels ]]; then
        need libcmocka-dev has_library cmocka
        need graphviz has_program dot
    fi
    if [[ $1 == full ]]; then
        need git has_program git
        need g++ has_program c++
        need chromium has_program chromium
        need mandoc has_program mandoc
        need zsh has_program zsh
        need fish has_program fish
    fi
    if [[ $1 == platforms ]]; then
        has_program micromamba || fail "install micromamba, which fetches Python for Windows"
        need wine has_program wine
        need wine64 test -e /usr/lib/wine/wine64
        need qemu-user has_program qemu-aarch64
        need libc6-arm64-cross test -e /usr/aarch64-linux-gnu/lib/libc.so.6
        need libgcc-s1-arm64-cross test -e /usr/aarch64-linux-gnu/lib/libgcc_s.so.1
    fi
    if [[ $1 == lint ]]; then
        need git has_program git
        need shellcheck has_program shellcheck
        need clang-format-14 has_program clang-format-14
        need clang-tidy-14 has_program clang-tidy-14
    fi
    install_missing
    install_requirements "$1"
}

# build FOLDER TARGET CMAKE_OPTION...
build() {
    say "Building in $1/"
    CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$root/$1" "${@:3}" >/dev/null
    cmake --build "$root/$1" --parallel "$jobs" --target "$2" >&2
}

# The option that builds the CUDA module where there is a Toolkit of version 12 or later.
cuda_option() { has_cuda && echo -DREGRAFT_CUDA=ON || echo -DREGRAFT_CUDA=OFF; }

# build_release [CMAKE_OPTION]...
# shellcheck disable=SC2120
build_release() {
    build build all -DCMAKE_BUILD_TYPE=Release "$@"
}

# build_sanitized TARGET
build_sanitized() {
    build build-sanitize "$1" -DCMAKE_BUILD_TYPE=Debug -DREGRAFT_SANITIZE=ON -DREGRAFT_TESTS=ON \
        "$(cuda_option)"
}
