#!/usr/bin/env bash
# Chooses settings on one evaluation file, and reports on another that the search never saw.
# Usage: tuning.sh CORPUS CHOOSING_FILE REPORTING_FILE RUN [tfwv tune flags]
set -euo pipefail
corpus=$1 choosing=$2 reporting=$3 run=$4
shift 4

tfwv tune "$corpus" --evaluate "$choosing" --out "$run" "$@"
tfwv evaluate "$run" "$reporting"
