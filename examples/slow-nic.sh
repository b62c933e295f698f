#!/usr/bin/env bash
# What does one NIC of 1,024 at half speed cost? NIC 3 serves the first stage of both pipelines,
# and NIC 515 a middle one.
set -euo pipefail
# shellcheck source=examples/two-models.sh
source "$(dirname "$0")/two-models.sh"

printf '%-40s %10s %10s %9s\n' 'Model and fault' Healthy Faulty Cost
for model in dense moe; do
  before=$(iteration_us "$model")
  for fault in nic:3:bandwidth=50% nic:515:bandwidth=50% nic:515:down; do
    after=$(iteration_us "$model" --fault "$fault")
    print_row "$model, $fault" "$before" "$after"
  done
done
