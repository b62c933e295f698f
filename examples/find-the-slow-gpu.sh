#!/usr/bin/env bash
# Slows one GPU of 1,024 by 30%, then finds it again from the ranks' statistics alone.
# Run ./examples/quickstart.sh first, or set COLLSIM to the program. The one argument is optional:
# the folder for the results.
set -euo pipefail
here=$(dirname "$0")
collsim=${COLLSIM:-$here/../build/collsim}
out=${1:-$here/../build/slow-gpu}

"$collsim" run "$here/workloads/3d-parallel.txt" --gpus 1024 --jitter 2% \
  --fault gpu:357:slow=1.3 --blame --out "$out" --report "$out/report.html"
echo
"$collsim" analyze "$out"
