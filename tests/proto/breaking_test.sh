#!/usr/bin/env bash
# Shows that the check against the released API passes an addition, and fails what would break a client.
set -euo pipefail
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT

# Prints buf's complaints about the protos after a sed edit of one of them.
complaints() {
  cp -r proto "$copy"
  sed -i "$2" "$copy/proto/sonde/v1/$1"
  node_modules/.bin/buf breaking "$copy/proto" --against proto/released.binpb && echo none
}

expect() {
  local found
  found=$(complaints "$1" "$2") || true
  [[ $found == *"$3"* ]] || { echo "After $2, expected '$3' but got: $found" && exit 1; }
}

expect table.proto 's/^message Series {/& string added = 999;/' none
expect trial.proto 's/string trial_id = 1;/string id = 1;/' 'changed name from "trial_id" to "id"'
expect table.proto 's/repeated double numbers/repeated float numbers/' 'changed type from "double" to "float"'
expect service.proto '/rpc SuggestNext/d' 'RPC "SuggestNext" on service "ExperimentDesignService" was deleted'
