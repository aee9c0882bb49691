#!/usr/bin/env bash
# Installs what the tests in tests/it/real/{mcp,model}.rs need.
set -euo pipefail

RIGS="${RIGS:-${XDG_CACHE_HOME:-$HOME/.cache}/nightcrew-rigs}"
home="$RIGS/model"
mkdir -p "$RIGS/bin" "$home"

# The MCP reference server, and the official client SDK.
if [[ ! -x $home/node_modules/.bin/mcp-server-everything ]]; then
  npm install --prefix "$home" --no-audit --no-fund --loglevel error \
    @modelcontextprotocol/server-everything @modelcontextprotocol/sdk
fi
ln -sf "$home/node_modules/.bin/mcp-server-everything" "$RIGS/bin/"

# llama.cpp with a tiny model, as `tiny-model-server PORT`.
launcher=$(realpath -m "$(dirname "$0")/../../../shared/tools/llama-server.sh")
if [[ ! -f $launcher ]]; then
  echo "Not installing llama.cpp: there is no $launcher. To run real::model, put a tiny-model-server PORT on PATH." >&2
  exit 0
fi
if [[ ! -f $home/llama.ready ]]; then
  # The launcher installs and then serves, so it is stopped once it listens.
  exec 9>"$RIGS/lock"
  flock 9
  bash "$launcher" "$home/llama" 0 >"$home/llama.log" 2>&1 9>&- &
  server=$!
  until grep -q 'listening on' "$home/llama.log"; do
    kill -0 "$server" 2>/dev/null || { cat "$home/llama.log" >&2; exit 1; }
    sleep 1
  done
  kill "$server"
  touch "$home/llama.ready"
fi
printf '#!/usr/bin/env bash\nexec bash %q %q "$@"\n' "$launcher" "$home/llama" >"$RIGS/bin/tiny-model-server"
chmod +x "$RIGS/bin/tiny-model-server"
