#!/usr/bin/env bash
# Make .venv-windows or .venv-arm on an x86 Debian machine: a foreign Python with our requirements,
# and a script `python` that runs it under Wine or QEMU. Needs micromamba, and root for apt-get.
set -euo pipefail
cd "$(dirname "$0")/.."

platform=$1
home=$PWD/.venv-$platform
version=$(.venv/bin/python -c 'import sys; print(*sys.version_info[:2], sep=".")')

debian_packages() {
    dpkg --status "$@" >/dev/null 2>&1 && return
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

foreign_python() {
    micromamba create --quiet --yes --no-pyc --platform "$1" --prefix "$home/conda" \
        -c conda-forge "python=$version"
    # Bytecode suits any platform. Without it, every worker would compile the standard library.
    .venv/bin/python -m compileall -qq -x /lib2to3/ "$home/conda"
}

# The first argument is the foreign site-packages, and the others go to pip.
wheels() {
    .venv/bin/python -m pip install --quiet --disable-pip-version-check --only-binary=:all: \
        --upgrade --target "$@" -c requirements-dev.txt -r requirements.txt hypothesis pytest
    # As an editable install would, but by a relative path, which Windows reads too.
    realpath --relative-to="$1" . >"$1/simstudy.pth"
    cp -r .venv/lib/python*/site-packages/simstudy-*.dist-info "$1"
}

windows() {
    debian_packages wine wine64 binutils-mingw-w64-x86-64
    foreign_python win-64
    local packages=$home/conda/Lib/site-packages
    # pip reads markers as on Linux, so it must be told of colorama.
    wheels "$packages" --platform win_amd64 \
        colorama dask distributed h5py ipykernel nbclient openpyxl pip
    # Wine 8 cannot answer this module's queries, and Python does without it.
    rm -f "$home/conda/DLLs/_wmi.pyd"
    # Wine 8 loses empty messages in a pipe, with which loky wakes a thread, so runs would hang.
    sed -i 's/send_bytes(b"")/send_bytes(b".")/' \
        "$packages/joblib/externals/loky/process_executor.py"
    # Dask would wait for ever for the coarse clock of Windows, where Wine has a fine one.
    sed -i 's/^if WINDOWS and sys.version_info.*/if False:/' "$packages/distributed/metrics.py"
    # Extensions written in Rust get random bytes from a library that Wine 8 lacks.
    printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$home/random.def"
    x86_64-w64-mingw32-ld --shared --entry 0 -o "$home/conda/bcryptprimitives.dll" "$home/random.def"
    cat >"$home/python" <<'SCRIPT'
#!/usr/bin/env bash
set -o pipefail
home=$(dirname "$(realpath "$0")")
# Python's own C runtime, which is Microsoft's, and no prompts to install Mono or Gecko.
# Wine would ask its mount manager about every file, which makes imports three times slower.
export WINEPREFIX=$home/wine WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml,mountmgr.sys="
# Under Wine, Python cannot start with a file for its input or output.
: | wine "$home/conda/python.exe" "$@" 2>&1 | cat
SCRIPT
}

arm() {
    debian_packages qemu-user libc6-arm64-cross libstdc++6-arm64-cross
    foreign_python linux-aarch64
    wheels "$home/conda/lib/python$version/site-packages" \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64
    cat >"$home/python" <<'SCRIPT'
#!/usr/bin/env bash
home=$(dirname "$(realpath "$0")")
exec qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu "$home/conda/bin/python" "$@"
SCRIPT
}

rm -rf "$home"
mkdir "$home"
"$platform"
chmod +x "$home/python"
"$home/python" -c "import numba, platform; print('Set up', platform.platform())"
touch "$home/.ready"
