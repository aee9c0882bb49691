#!/usr/bin/env bash
# Gets the Action its binary.
#   download  takes the release that was built from this very source, if there is one
#   build     compiles this source
#   digest    prints what tells this source from any other; each release records its own
set -euo pipefail
cd "$(dirname "$0")/../.."

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi
}

digest() {
  find Cargo.toml Cargo.lock build.rs src demo examples hooks prompts rules skills -type f | LC_ALL=C sort |
    while IFS= read -r file; do echo "$file" && cat "$file"; done | sha256 | cut -c 1-64
}

fail() {
  echo "::error title=nightcrew::$1"
  exit 1
}

download() {
  local target version source releases
  case "$(uname -sm)" in
    "Linux x86_64") target=x86_64-unknown-linux-musl ;;
    "Linux aarch64") target=aarch64-unknown-linux-musl ;;
    "Darwin x86_64") target=x86_64-apple-darwin ;;
    "Darwin arm64") target=aarch64-apple-darwin ;;
    *) fail "nightcrew runs on Linux and macOS, on x86-64 and Arm; this runner is $(uname -sm)." ;;
  esac
  version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml | head -n 1)
  source=$(digest)
  releases="$GITHUB_SERVER_URL/${ACTION_REPOSITORY:-}/releases/download/v$version"
  printf 'binary=%s\nkey=%s\n' "$home/bin/nightcrew" "nightcrew-$target-$source" >>"$GITHUB_OUTPUT"

  mkdir -p "$home/bin"
  cd "$home"
  # Gitea takes actions from another server, so on its own a stranger could hold this repository's name.
  if [[ -z ${ACTION_REPOSITORY:-} || -n ${GITEA_ACTIONS:-}${FORGEJO_ACTIONS:-} ]] ||
    [[ $(curl -fsL --retry 3 "$releases/SOURCE") != "$source" ]] ||
    ! curl -fsSL --retry 3 -O "$releases/nightcrew-$target.tar.gz" -O "$releases/SHA256SUMS"; then
    echo "No release was built from this source, so it is compiled once and cached."
    echo "missing=true" >>"$GITHUB_OUTPUT"
    return
  fi
  grep -qxF "$(sha256 "nightcrew-$target.tar.gz")" SHA256SUMS ||
    fail "The download of nightcrew $version does not match its checksum."
  tar -xzf "nightcrew-$target.tar.gz" -C bin nightcrew
}

build() {
  local rust
  rust=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
  command -v cargo >/dev/null ||
    fail "There is no release for this version and no cargo to build it. Install Rust $rust, or set the input binary."
  cargo install --locked --quiet --force --path . --root "$home" --target-dir "$home/target"
}

home="${RUNNER_TEMP:-}/nightcrew-install"
case $1 in
  download) download ;;
  build) build ;;
  digest) digest ;;
esac
