#!/usr/bin/env bash
# Corpus → train → evaluate → export. Run it again after an interruption, and it goes on.
# Usage: end_to_end.sh CORPUS EVALUATION_FILE FOLDER [tfwv train flags]
set -euo pipefail
corpus=$1 evaluation=$2 folder=$3
shift 3

tfwv train "$corpus" --out "$folder/run" --resume "$@"
tfwv evaluate "$folder/run" "$evaluation" --json >"$folder/scores.json"
tfwv export "$folder/run" "$folder/vectors.bin" --format word2vec-binary --overwrite
# TensorFlow Serving takes the highest number as the newest version.
tfwv export "$folder/run" "$folder/serving/$(date +%s)" --format saved-model
