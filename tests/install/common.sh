#!/usr/bin/env bash
# Sourced by each test here, which then runs in a new folder outside the checkout.
set -euo pipefail

checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
export build
build=$(realpath "${FEDCAST_BUILD:-$checkout/build}")
work=$(realpath "$(mktemp -d)")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' INT TERM
cd "$work"
unset FEDCAST_HOST FEDCAST_BROKERS FEDCAST_QUEUE FEDCAST_CONFIG FEDCAST_NAMESPACE

fail() {
    echo "$*" >&2
    exit 1
}

same() { # GOT EXPECTED
    [[ $1 == "$2" ]] || fail "got:"$'\n'"$1"$'\n'"expected:"$'\n'"$2"
}

quietly() {
    "$@" >"$work/log" 2>&1 || fail "$(cat "$work/log")"$'\n'"failed: $*"
}
