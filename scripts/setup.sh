# Sourced by the other scripts, from the top of the checkout.
# shellcheck shell=bash

# What pipectl needs to build.
build_packages=(
  libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev libegl-dev libgles-dev libgl-dev
  libx11-dev libxcursor-dev libxrandr-dev libxinerama-dev libxi-dev libxxf86vm-dev
)
# What it needs to build and to run. packaging/control has the same for users of a package.
library_packages=(
  "${build_packages[@]}"
  gstreamer1.0-plugins-base gstreamer1.0-plugins-good gstreamer1.0-plugins-bad gstreamer1.0-plugins-ugly
  gstreamer1.0-libav libegl-mesa0 libgl1-mesa-dri libapriltag3
)
base_packages=(ca-certificates gcc g++ libc6-dev pkg-config "${library_packages[@]}")
# What the tests run.
test_packages=(chromium ffmpeg gstreamer1.0-tools lz4 nats-server xvfb xauth xdotool openbox x11-apps python3-numpy python3-opencv)

say() { echo "${0##*/}: $*" >&2; }

fail() {
  say "$@"
  exit 1
}

# set_up installs those of the base packages, and of its arguments, that are missing.
set_up() {
  command -v go >/dev/null || fail "Go is missing; install it and put it on PATH"
  export CGO_ENABLED=1
  if ! command -v apt-get >/dev/null; then
    say "this is not Debian or Ubuntu, so nothing is installed; it needs the likes of: ${base_packages[*]} $*"
    return
  fi

  # A name may also be provided by another package, as pkg-config is by pkgconf.
  local installed package missing=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' | sed -n 's/^installed //p' | tr ' ,' '\n')
  for package in "${base_packages[@]}" "$@"; do
    grep -qxF -- "$package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local as_root=()
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "there is no sudo; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2 || say "some package lists are out of date; trying with those at hand"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}

# conda_file FOLDER FILE PACKAGE... prints the path of one of the packages' files. Name the folder
# after the version, so that a new pin installs afresh.
conda_file() {
  local prefix=$PWD/.tools/$1 file=$2
  shift 2
  if [[ ! -e $prefix/$file ]]; then
    command -v micromamba >/dev/null || fail "micromamba is missing, and is needed to install ${file##*/}"
    say "installing $* into $prefix"
    micromamba create -q -y -p "$prefix" -c conda-forge "$@" >&2 || fail "could not install ${file##*/}"
  fi
  echo "$prefix/$file"
}

# from_conda FOLDER PROGRAM PACKAGE... prints the program's path.
from_conda() { conda_file "$1" "bin/$2" "${@:3}"; }

# onnxruntime prints the library's path, which internal/onnx also knows.
onnxruntime() { conda_file onnxruntime-1.24.2 lib/libonnxruntime.so.1 'onnxruntime-cpp=1.24.2=*cpu'; }

# with_onnxruntime gives the tests of infer their library, unless they have been given one.
with_onnxruntime() {
  [[ -z ${EGLPIPE_ONNXRUNTIME:-} ]] || return 0
  if command -v micromamba >/dev/null; then
    EGLPIPE_ONNXRUNTIME=$(onnxruntime) || exit
    export EGLPIPE_ONNXRUNTIME
  else
    say "the tests of infer will skip unless ONNX Runtime is installed; micromamba would install it"
  fi
}

# with_mediamtx puts the RTSP server that plays a network camera in tests on PATH. Debian has
# none, so without micromamba those tests skip, unless it is there already.
with_mediamtx() {
  local program
  if command -v micromamba >/dev/null; then
    program=$(from_conda mediamtx-1.17.1 mediamtx mediamtx=1.17.1) || exit
    mkdir -p .tools/bin
    ln -sf "$program" .tools/bin/
    export PATH=$PWD/.tools/bin:$PATH
  elif ! command -v mediamtx >/dev/null; then
    say "the tests of network cameras will skip: they need mediamtx, or micromamba to install it"
  fi
}

# with_node_mavlink installs the MAVLink library that the tests compare every message with.
with_node_mavlink() {
  export EGLPIPE_NODE_MAVLINK=$PWD/.tools/node-mavlink-2.3.0
  command -v npm >/dev/null || set_up nodejs npm
  [[ -d $EGLPIPE_NODE_MAVLINK/node_modules/node-mavlink ]] ||
    npm install --prefix "$EGLPIPE_NODE_MAVLINK" --silent --ignore-scripts --no-audit --no-fund \
      node-mavlink@2.3.0 mavlink-mappings@1.0.21-20250824-1 >&2 || fail "could not install node-mavlink"
}

# with_mcap installs the MCAP and ROS 2 libraries that the tests of blackbox and replay compare with.
# @mcap/support brings zstd and lz4.
with_mcap() {
  export EGLPIPE_NODE_MCAP=$PWD/.tools/mcap-2.2.2
  command -v npm >/dev/null || set_up nodejs npm
  [[ -d $EGLPIPE_NODE_MCAP/node_modules/@mcap/core ]] ||
    npm install --prefix "$EGLPIPE_NODE_MCAP" --silent --ignore-scripts --no-audit --no-fund \
      @mcap/core@2.2.2 @mcap/support@1.1.0 @foxglove/wasm-zstd@1.0.1 @foxglove/wasm-lz4@1.0.2 \
      @foxglove/rosmsg@5.0.5 @foxglove/rosmsg2-serialization@3.1.0 >&2 || fail "could not install @mcap/core"
}

# cuda_toolkit prints the folder of ptxas, NVRTC and CUDA's headers, which need no GPU.
cuda_toolkit() {
  local ptxas
  ptxas=$(from_conda cuda-12.9-dev ptxas cuda-version=12.9 cuda-nvcc-tools cuda-nvrtc cuda-cudart-dev cuda-driver-dev) || exit
  echo "${ptxas%/bin/ptxas}"
}

# with_cuda_headers lets gorgonia.org/cu build, against a stub of the driver. Unlike CGO_CFLAGS,
# these variables leave every other package in Go's build cache.
with_cuda_headers() {
  local cuda targets
  cuda=$(cuda_toolkit) || exit
  targets=("$cuda"/targets/*)
  export CPATH=${targets[0]}/include LIBRARY_PATH=${targets[0]}/lib/stubs
}
