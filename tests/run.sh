#!/usr/bin/env bash
# Installs what is missing, builds and runs the tests. Usage: tests/run.sh [FOLDER [CMAKE_FLAG...]]
set -euo pipefail
# shellcheck source=tests/prepare.sh
source "$(dirname "$0")/prepare.sh"

folder=${1:-build}
install_packages build package test
build "$folder" tests "${@:2}"
cd "$folder"
ctest --output-on-failure --parallel "$(processors)"
