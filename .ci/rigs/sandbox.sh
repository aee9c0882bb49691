#!/usr/bin/env bash
# Installs the programs that tests/it/real/projects.rs and sandbox.rs run inside the sandbox.
set -euo pipefail

RIGS="${RIGS:-${XDG_CACHE_HOME:-$HOME/.cache}/nightcrew-rigs}"
home="$RIGS/sandbox"
mkdir -p "$RIGS/bin" "$home"

if [[ ! -x $home/venv/bin/uv ]]; then
  python3 -m venv "$home/venv"
  "$home/venv/bin/pip" install --quiet uv
fi
ln -sf "$home/venv/bin/uv" "$RIGS/bin/"

if [[ ! -x $home/node_modules/.bin/pnpm ]]; then
  npm install --prefix "$home" --no-audit --no-fund --loglevel error pnpm@9 yarn@1
fi
ln -sf "$home"/node_modules/.bin/{pnpm,yarn} "$RIGS/bin/"

# Debian's Maven plugins and JUnit, in /usr/share/maven-repo, serve as a registry mirror.
packages=(cmake maven default-jdk-headless junit4 libmaven-compiler-plugin-java libmaven-resources-plugin-java libsurefire-java)
if ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
  flock "$RIGS/lock" sh -c "apt-get update -qq &&
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends ${packages[*]} >/dev/null"
fi

if [[ ! -x $home/conda/bin/gradle ]]; then
  flock "$RIGS/lock" micromamba create --yes --quiet --prefix "$home/conda" --channel conda-forge gradle
fi
ln -sf "$home/conda/bin/gradle" "$RIGS/bin/"

if [[ ! -x $home/postgres/bin/postgres ]]; then
  flock "$RIGS/lock" micromamba create --yes --quiet --prefix "$home/postgres" --channel conda-forge postgresql
fi
ln -sf "$home"/postgres/bin/{initdb,postgres,psql} "$RIGS/bin/"

if [[ ! -x $home/node_modules/.bin/tsx ]]; then
  npm install --prefix "$home" --no-audit --no-fund --loglevel error tsx@4
fi
ln -sf "$home/node_modules/.bin/tsx" "$RIGS/bin/"

# PDM accepts hishel 2, but does not work with it.
for manager in poetry pdm; do
  if [[ ! -x $home/$manager/bin/$manager ]]; then
    python3 -m venv "$home/$manager"
    "$home/$manager/bin/pip" install --quiet "$manager" 'hishel<2'
  fi
  ln -sf "$home/$manager/bin/$manager" "$RIGS/bin/"
done

if [[ ! -x $home/node_modules/.bin/bun ]]; then
  npm install --prefix "$home" --no-audit --no-fund --loglevel error bun@1
fi
ln -sf "$home/node_modules/.bin/bun" "$RIGS/bin/"
