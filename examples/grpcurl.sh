#!/bin/sh
# Uses a deeprel server with grpcurl: single steps, and then a whole campaign.
# DEEPREL_SERVER=localhost:50051 DEEPREL_TOKEN=... ./grpcurl.sh TARGET torch.floor torch.trunc
set -eu
target=$1 source=$2 partner=$3

transport=-plaintext
[ -z "${DEEPREL_TLS_CA:-}" ] || transport="-cacert=$DEEPREL_TLS_CA"

# grpcurl expands the token itself, which keeps it out of the process list.
rpc() {
    grpcurl "$transport" ${DEEPREL_TLS_NAME:+-authority="$DEEPREL_TLS_NAME"} -max-time 600 \
        -expand-headers -H 'authorization: Bearer ${DEEPREL_TOKEN}' \
        -d @ "$DEEPREL_SERVER" "deeprel.v1.CoordinatorService/$1"
}

echo '{}' | rpc ListTargets

rpc MatchApi <<END
{"target": "$target", "api": "$source", "top_k": 3}
END

rpc SynthesizePair <<END
{"target": "$target", "source": "$source", "partner": "$partner"}
END

# The data is 1.5 and -2.5 as little-endian float32, in Base64.
rpc RunCall <<END
{"target": "$target", "call": {"call": {
  "function": {"name": {"path": "$source"}},
  "args": [{"value": {"tensor": {"dtype": "float32", "shape": [2], "data": "AADAPwAAIMA="}}}]
}}}
END

started=$(rpc StartCampaign <<END
{"settings": {"target": "$target", "apis": ["$source"], "cases": 50}}
END
)
id=$(echo "$started" | sed -n 's/^ *"id": "\(.*\)",$/\1/p')
echo "{\"campaign\": \"$id\"}" | rpc WatchCampaign | grep '"state"' | uniq
echo "{\"campaign\": \"$id\", \"page\": {\"size\": 10}}" | rpc ListFindings
