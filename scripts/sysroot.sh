# Sourced by test-arm64, after setup.sh.
# shellcheck shell=bash

# arm64_sysroot prints a folder that holds the arm64 builds of the base packages. Installing
# them would remove this machine's own, so apt is given an empty state and only downloads.
arm64_sysroot() {
  local root=$PWD/.tools/arm64 stamp="${library_packages[*]}"
  if [[ $(cat "$root/packages" 2>/dev/null) != "$stamp" ]]; then
    say "unpacking arm64 packages into $root"
    rm -rf "$root"
    unpack_arm64 "$root" >&2
    echo "$stamp" >"$root/packages"
  fi
  echo "$root"
}

unpack_arm64() {
  local root=$1 state=$1/apt
  mkdir -p "$state"/{lists,archives}/partial
  : >"$state/status"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state")
  "${apt[@]}" update || say "some package lists are out of date; trying with those at hand"
  "${apt[@]}" install --download-only --no-install-recommends "${library_packages[@]}" ||
    fail "this system's apt sources must serve arm64, as Debian's do"
  find "$state/archives" -name '*.deb' -print0 | xargs -0 -P "$(nproc)" -I{} dpkg-deb -x {} "$root"

  # qemu looks here first for every path, so nothing may hide the host's programs and settings.
  rm -rf "$state" "$root"/{bin,sbin,etc,var,usr/bin,usr/sbin}
  # These links are made by the packages' scripts, which have not run.
  (cd "$root/usr/lib/aarch64-linux-gnu" && ln -sf blas/libblas.so.3 lapack/liblapack.so.3 .)
  find "$root" -type l -lname '/*' -printf '%l\0%p\0' | while IFS= read -rd '' target && IFS= read -rd '' link; do
    ln -sfn "$root$target" "$link"
  done
}
