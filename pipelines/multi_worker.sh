#!/usr/bin/env bash
# Starts one worker. Run it on every host, each with its own INDEX and the same corpus and flags.
# Worker 0 writes the run. If any worker dies, start them all again.
# On GPUs, whose steps are larger, add --average-every 128.
# Usage: multi_worker.sh HOST:PORT,HOST:PORT,... INDEX CORPUS RUN [tfwv train flags]
set -euo pipefail
hosts=$1 index=$2 corpus=$3 run=$4
shift 4

export TF_CONFIG='{"cluster": {"worker": ["'${hosts//,/\",\"}'"]}, "task": {"type": "worker", "index": '$index'}}'
exec tfwv train "$corpus" --out "$run" --strategy multi-worker --average-every 4096 --resume "$@"
