# shellcheck shell=bash
# Sourced by the examples that compare a dense model with a mixture of experts, each on 1,024 H100s.
# An example's one argument is optional: the folder for the two workloads.
# shellcheck source=examples/locate.sh
source "$(dirname "${BASH_SOURCE[0]}")/locate.sh"
out=${1:-$results/two-models}
mkdir -p "$out"

"$collsim" generate --model llama3-70b --gpus 1024 --tp 8 --pp 4 --global-batch 512 \
  --zero 1 --sequence-parallel --flash-attention -o "$out/dense.txt" >/dev/null
"$collsim" generate --model deepseek-v3 --layers 56 --gpus 1024 --ep 64 --pp 8 --global-batch 4096 \
  --zero 1 --flash-attention --recompute full -o "$out/moe.txt" >/dev/null

# iteration_us MODEL FLAG...
iteration_us() {
  "$collsim" run "$out/$1.txt" "${@:2}" --json | sed -n 's/^ *"iteration_us": \([0-9.]*\).*/\1/p' |
    sed -n 1p
}

# print_row LABEL MICROSECONDS_BEFORE MICROSECONDS_AFTER
print_row() {
  LC_ALL=C awk -v label="$1" -v before="$2" -v after="$3" 'BEGIN {
    printf "%-40s %8.2f s %8.2f s %+8.1f%%\n", label, before / 1e6, after / 1e6,
      100 * (after / before - 1)
  }'
}
