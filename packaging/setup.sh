#!/bin/sh
# Makes a checkout ready to use, and returns at once if it already is.
#   python  .venv with the pinned packages
#   window  also the system libraries of Qt and Mesa
#   tests   also a virtual display, and the tools that drive it, read PDFs, run LIBSVM, make MP4
#           and open web pages
#   bench   as tests, and the benchmarks' peers and images
#   bundle  as window, and PyInstaller
#   desktop as tests, and the tools that register and open file types
set -eu
cd "$(dirname "$0")/.."

WINDOW="libgl1 libegl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libx11-xcb1 libxkbcommon0
    libxkbcommon-x11-0 libxcb-cursor0 libxcb-glx0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1
    libxcb-randr0 libxcb-render0 libxcb-render-util0 libxcb-shape0 libxcb-shm0 libxcb-sync1
    libxcb-util1 libxcb-xfixes0 libxcb-xkb1 libgl1-mesa-dri fonts-dejavu-core"
TESTS="xvfb xauth xdotool openbox poppler-utils libsvm-tools ffmpeg"
# On Ubuntu Chromium is a snap, so there the tests of web pages use a browser that is on PATH.
if grep -qsx ID=debian /etc/os-release; then
    TESTS="$TESTS chromium chromium-driver"
fi
DESKTOP="desktop-file-utils shared-mime-info libglib2.0-bin"
OPTIONAL_FONT=fonts-inter
STAMP=.venv/kvis-installed

fail() {
    echo "kvis: $*" >&2
    exit 1
}

is_recent() {
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

find_python() {
    for candidate in ${PYTHON:-python3 python3.13 python3.12 python3.11}; do
        is_recent "$candidate" && echo "$candidate" && return
    done
    found=$("${PYTHON:-python3}" -V 2>&1) || found=none
    fail "Python 3.11 or later is needed (found: $found). Install it, or name it with PYTHON=."
}

# What a package provides counts too: Debian 13 has libglib2.0-0 as libglib2.0-0t64.
missing() {
    present=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides} \n' |
        grep '^installed ' | tr ',\n' '  ')
    for package; do
        case $present in *" $package "*) ;; *) printf ' %s' "$package" ;; esac
    done
}

# Leaves out the font on later runs, so that one that cannot be had is not waited for each time.
install_system_packages() {
    required=$(missing "$@")
    [ -n "$required" ] || [ ! -e $STAMP ] || return 0
    font=$(missing $font)
    [ -n "$required$font" ] || return 0
    if [ "$(id -u)" = 0 ]; then
        as_root=
    elif sudo -n true 2>/dev/null; then
        as_root="sudo -n"
    elif [ -n "$required" ]; then
        [ -z "$font" ] || apt-cache show $font >/dev/null 2>&1 || font=
        fail "Some system packages are missing. Run this, and then try again:
    sudo apt-get update && sudo apt-get install -y$required$font"
    else
        return 0
    fi
    echo "kvis: installing$required$font" >&2
    apt="$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120"
    $apt update || true # one broken source need not stop what the others have
    if [ -n "$required" ]; then
        $apt install --no-install-recommends $required >&2 || fail "apt-get could not install$required."
    fi
    if [ -n "$font" ]; then
        $apt install --no-install-recommends $font >&2 || echo "kvis: going on without$font" >&2
    fi
}

install_python_packages() {
    rm -f $STAMP
    echo "kvis: installing the Python packages into .venv; the first time takes some minutes" >&2
    [ -z "$python" ] || "$python" -m venv --clear .venv
    .venv/bin/python -m pip install -c packaging/constraints.txt -e '.[dev]' >&2 ||
        fail "pip could not install the packages. The next run tries again."
    # What Python and numba compile now spares the first launch the wait. It is only a saving.
    .venv/bin/python -m compileall -q kvis >/dev/null || true
    for kernel in rbf laplacian; do
        .venv/bin/python -m kvis fit moons --set kernel=$kernel >/dev/null 2>&1 || true
    done
    echo "$wanted" >$STAMP
}

case ${1:-} in
python) packages= font= ;;
window | bundle) packages=$WINDOW font=$OPTIONAL_FONT ;;
tests) packages="$WINDOW $TESTS" font=$OPTIONAL_FONT ;;
bench) packages="$WINDOW $TESTS dataset-fashion-mnist" font=$OPTIONAL_FONT ;;
desktop) packages="$WINDOW $TESTS $DESKTOP" font=$OPTIONAL_FONT ;;
*) fail "usage: setup.sh python|window|tests|bench|bundle|desktop" ;;
esac

wanted=$(cat pyproject.toml packaging/constraints.txt | cksum)
installed=
python= # set only if a new .venv must be made
if is_recent .venv/bin/python; then
    installed=$(cat $STAMP 2>/dev/null || true)
fi
if [ "$installed" != "$wanted" ] &&
    ! { is_recent .venv/bin/python && .venv/bin/python -m pip --version >/dev/null 2>&1; }; then
    python=$(find_python)
    if ! "$python" -c 'import ensurepip' 2>/dev/null; then
        packages="$packages $("$python" -c 'import sys; print("python3.%d-venv" % sys.version_info[1])')"
    fi
fi

if [ -e /etc/debian_version ]; then
    install_system_packages $packages
fi
if [ "$installed" != "$wanted" ]; then
    install_python_packages
fi
if [ "$1" = bundle ]; then
    .venv/bin/python -m pip install -q -c packaging/constraints.txt pyinstaller >&2 ||
        fail "pip could not install PyInstaller."
fi
if [ "$1" = bench ]; then
    .venv/bin/python -m pip install -q -c packaging/constraints.txt -e '.[bench]' >&2 ||
        fail "pip could not install the benchmarks' peers."
fi
