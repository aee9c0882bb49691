#!/usr/bin/env bash
# Lifts Ubuntu's restriction on user namespaces, which the full sandbox needs. It does so only on a GitHub-hosted
# runner, which is thrown away after the job. Runs on macOS's bash 3.
set -euo pipefail
shopt -s nocasematch

case ${USER_NAMESPACES:-on} in
  on | true) ;;
  off | false) exit 0 ;;
  *)
    echo "::error::The input user-namespaces must be on or off."
    exit 1
    ;;
esac

setting=kernel.apparmor_restrict_unprivileged_userns
if [[ ${RUNNER_ENVIRONMENT:-} == github-hosted && $(sysctl -n "$setting" 2>/dev/null) == 1 ]]; then
  sudo -n sysctl -w "$setting=0" ||
    echo "::warning::Cannot allow user namespaces, so the sandbox is more limited. nightcrew doctor says how."
fi
