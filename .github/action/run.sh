#!/usr/bin/env bash
# Turns the Action's inputs into variables and arguments, and becomes nightcrew. Runs on macOS's bash 3.
set -euo pipefail

# An input that was left out must not hide a NIGHTCREW_* variable that the workflow sets itself.
for given in "${!GIVEN_@}"; do
  [[ -z ${!given} ]] || export "NIGHTCREW_${given#GIVEN_}=${!given}"
  unset "$given"
done
export GITHUB_TOKEN="${GITHUB_TOKEN:-$ACTION_JOB_TOKEN}"
unset ACTION_JOB_TOKEN

arguments=("${ACTION_COMMAND:-ci}")
case ${arguments[0]} in
  ci | run | review | resume | work)
    out="${NIGHTCREW_OUT:-$RUNNER_TEMP/nightcrew}"
    arguments+=("--out=$out")
    echo "out=${out//[$'\r\n']/}" >>"$GITHUB_OUTPUT"
    ;;
esac

# Splits as a shell would, except that an apostrophe within or after a word is part of it.
in_double='^"([^"]*)"' in_single="^'(([^']|'[[:alnum:]])*)'" escaped='^\\(.)' plain='^([^[:space:]])'
rest="$ACTION_ARGS " word='' has_word=''
while [[ -n $rest ]]; do
  if [[ $rest =~ $in_double ]] || [[ $word != *[[:alnum:]] && $rest =~ $in_single ]] ||
    [[ $rest =~ $escaped ]] || [[ $rest =~ $plain ]]; then
    word+=${BASH_REMATCH[1]} has_word=yes rest=${rest:${#BASH_REMATCH[0]}}
  else
    [[ -z $has_word ]] || arguments+=("$word")
    word='' has_word='' rest=${rest:1}
  fi
done

exec "$ACTION_BINARY" "${arguments[@]}"
