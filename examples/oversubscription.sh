#!/usr/bin/env bash
# What does 4:1 oversubscription cost a dense model, and a mixture of experts?
set -euo pipefail
# shellcheck source=examples/two-models.sh
source "$(dirname "$0")/two-models.sh"

printf '%-40s %10s %10s %9s\n' 'Model, fabric and placement' 1:1 4:1 Cost
for model in dense moe; do
  for placement in packed random; do
    for kind in rail-optimized fat-tree; do
      flags=(--set "fabric.kind=$kind" --placement "$placement")
      before=$(iteration_us "$model" "${flags[@]}")
      after=$(iteration_us "$model" "${flags[@]}" --set fabric.oversubscription=4)
      print_row "$model, $kind, $placement" "$before" "$after"
    done
  done
done
