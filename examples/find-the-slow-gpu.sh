#!/usr/bin/env bash
# Slows one GPU of 1,024 by 30%, then finds it again from the ranks' statistics alone.
# The one argument is optional: the folder for the results.
set -euo pipefail
# shellcheck source=examples/locate.sh
source "$(dirname "$0")/locate.sh"
out=${1:-$results/slow-gpu}

"$collsim" run "$here/workloads/3d-parallel.txt" --gpus 1024 --jitter 2% \
  --fault gpu:357:slow=1.3 --blame --out "$out" --report "$out/report.html"
echo
"$collsim" analyze "$out"
