# Debian's libraries for any release and architecture, apart from this machine's own.
# Sourced after setup.sh.
# shellcheck shell=bash

declare -A cpu_of=([amd64]=x86_64 [arm64]=aarch64)

# debian_source SUITE prints a line for sources.list, with the mirror that this machine uses.
debian_source() {
  local mirror
  # shellcheck disable=SC2016 # apt expands it
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  [[ $mirror ]] || fail "apt knows no Debian mirror; this needs a Debian machine on which 'apt-get update' has run"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main"
}

# sysroot ARCH SUITE PACKAGE... prints a folder that holds those packages, and keeps it for next time.
sysroot() {
  local root=$PWD/.tools/sysroot-$2-$1 stamp="${*:3}"
  if [[ $(cat "$root/packages" 2>/dev/null) != "$stamp" ]]; then
    unpack "$root" "$@" >&2
    echo "$stamp" >"$root/packages"
  fi
  echo "$root"
}

# unpack ROOT ARCH SUITE PACKAGE... replaces ROOT with the packages and what they depend on.
# Installing them would remove this machine's own, so apt is given an empty state and only downloads.
unpack() {
  local root=$1 arch=$2 suite=$3 state=$1/apt
  shift 3
  say "unpacking $suite's $arch packages into $root"
  rm -rf "$root"
  mkdir -p "$state"/{lists,archives}/partial
  : >"$state/status"
  debian_source "$suite" >"$state/sources.list"
  local apt=(apt-get -qq -o APT::Architecture="$arch" -o APT::Architectures="$arch" -o APT::Sandbox::User="$(id -un)"
    -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state"
    -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=-)
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends "$@" || fail "could not download $suite's $arch packages"
  find "$state/archives" -name '*.deb' -print0 | xargs -0 -P "$(nproc)" -I{} dpkg-deb -x {} "$root"
  find "$state/archives" -name '*.deb' -print0 | xargs -0 -n 1 dpkg-deb --show >"$root/versions"

  # qemu looks here first for every path, so nothing may hide the host's programs and settings.
  rm -rf "$state" "${root:?}"/{bin,sbin,etc,var,usr/bin,usr/sbin}
  # These links are made by the packages' scripts, which have not run.
  find "$root"/usr/lib/*/ -maxdepth 2 \( -name libblas.so.3 -o -name liblapack.so.3 \) -execdir ln -sr {} .. \;
  find "$root" -type l -lname '/*' -printf '%l\0%p\0' | while IFS= read -rd '' target && IFS= read -rd '' link; do
    ln -sfn "$root$target" "$link"
  done
}

# compiler_for ARCH prints the package that holds its compiler.
compiler_for() {
  if [[ $1 == "$(dpkg --print-architecture)" ]]; then echo g++; else echo "g++-${cpu_of[$1]/_/-}-linux-gnu"; fi
}

# build_against ARCH ROOT makes Go and its C compilers take every header and library from a sysroot.
# --sysroot alone is not enough: Debian's compilers look at their own libc and libstdc++ first.
build_against() {
  local triplet=${cpu_of[$1]}-linux-gnu root=$2 cxx=("$2"/usr/include/c++/*)
  local gcc=${cxx[0]##*/} include=$root/usr/include
  local flags="--sysroot=$root -B$root/usr/lib/$triplet -L$root/usr/lib/gcc/$triplet/$gcc -L$root/usr/lib/$triplet -nostdinc" c
  c="-isystem $("$triplet-gcc" -print-file-name=include) -isystem $include/$triplet -isystem $include"
  export GOARCH=$1 CC="$triplet-gcc $flags $c"
  export CXX="$triplet-g++ $flags -isystem $include/c++/$gcc -isystem $include/$triplet/c++/$gcc $c"
  export PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$root/usr/lib/$triplet/pkgconfig:$root/usr/share/pkgconfig
  export C_INCLUDE_PATH=$include/glib-2.0 # as system headers, since newer compilers warn about them
}

# emulate ARCH ROOT PROGRAM ARGUMENT... runs a program under qemu, on a sysroot's libraries.
emulate() {
  local cpu=${cpu_of[$1]} root=$2
  GST_REGISTRY_FORK=no "qemu-$cpu" -L "$root" -E "LD_LIBRARY_PATH=$root/lib/$cpu-linux-gnu:$root/usr/lib/$cpu-linux-gnu" "${@:3}"
}
