#!/usr/bin/env bash
# Installs what is missing, builds collsim, and simulates one training iteration.
set -euo pipefail
# shellcheck source=tests/prepare.sh
source "$(dirname "$0")/../tests/prepare.sh"

install_packages build
build build all
echo
build/collsim run examples/workloads/3d-parallel.txt --out build/quickstart
echo
echo "Every rank's statistics are in build/quickstart/. Next: build/collsim analyze build/quickstart"
