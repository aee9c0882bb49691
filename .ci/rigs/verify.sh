#!/usr/bin/env bash
# Installs the test runners that tests/it/real/runners.rs and fake_green.rs drive.
set -euo pipefail

RIGS="${RIGS:-${XDG_CACHE_HOME:-$HOME/.cache}/nightcrew-rigs}"
mkdir -p "$RIGS/bin"

if [ ! -x "$RIGS/pytest/bin/pytest" ]; then
    python3 -m venv "$RIGS/pytest"
    "$RIGS/pytest/bin/pip" install --quiet pytest
fi
ln -sf "$RIGS/pytest/bin/pytest" "$RIGS/bin/pytest"

if [ ! -x "$RIGS/js-runners/node_modules/.bin/ava" ]; then
    npm install --silent --prefix "$RIGS/js-runners" jest@29 vitest@3 mocha@11 ava@6
fi
ln -sf "$RIGS/js-runners/node_modules/.bin/"{jest,vitest,mocha,ava} "$RIGS/bin/"

if [ ! -x "$RIGS/go/bin/go" ]; then
    flock "$RIGS/lock" micromamba create --quiet -y -p "$RIGS/go" -c conda-forge go-nocgo
fi
ln -sf "$RIGS/go/bin/go" "$RIGS/bin/go"

if [ ! -x "$RIGS/gradle/bin/gradle" ]; then
    flock "$RIGS/lock" micromamba create --quiet -y -p "$RIGS/gradle" -c conda-forge gradle
fi
ln -sf "$RIGS/gradle/bin/gradle" "$RIGS/bin/gradle"

# Debian's copies of the plugins let Maven run offline, from /usr/share/maven-repo.
java=(default-jdk-headless maven junit4 libsurefire-java libmaven-compiler-plugin-java libmaven-resources-plugin-java)
if ! dpkg --status "${java[@]}" >/dev/null 2>&1; then
    flock "$RIGS/lock" apt-get update -qq
    flock "$RIGS/lock" apt-get install -y -qq --no-install-recommends "${java[@]}"
fi

command -v cargo-nextest >/dev/null || cargo install --quiet --locked --root "$RIGS" cargo-nextest
