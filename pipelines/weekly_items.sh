#!/usr/bin/env bash
# Update item vectors with a week's events, in the space of last week's, and export them.
# Usage: weekly_items.sh FOLDER WEEK LOG --column ITEM --group-by SESSION [other tfwv train flags]
# WEEK is a number that grows, such as 20111107. Running a week again does not count its events twice.
set -euo pipefail
folder=$1 week=$2 log=$3
shift 3
[[ $week =~ ^[1-9][0-9]*$ ]] || { echo "WEEK must be a number, such as 20111107. Received: $week" >&2; exit 2; }

last=0
for record in "$folder"/runs/*/run.json; do
    earlier=$(basename "$(dirname "$record")")
    if [[ $earlier =~ ^[1-9][0-9]*$ ]] && ((last < earlier && earlier < week)); then last=$earlier; fi
done
# An item moves by this week's share of all its events, so one that is absent keeps its vector exactly.
if ((last)); then set -- "$@" --init-from "$folder/runs/$last"; fi

tfwv train "$log" --preset items --out "$folder/runs/$week" --overwrite "$@"
tfwv export "$folder/runs/$week" "$folder/tables/$week.parquet" --overwrite
# TensorFlow Serving takes the highest number as the newest version.
tfwv export "$folder/runs/$week" "$folder/serving/$week" --format saved-model --overwrite
