#!/bin/sh
# Runs a sweep as a Slurm job array, one shard a task. The arguments are those of `collsim sweep`,
# and the folder must be on a file system that all nodes share:
#
#   job=$(sbatch --parsable --array=1-64 slurm-array.sh tree-or-ring.json --out results)
#   sbatch --dependency="afterany:$job" --wrap "collsim merge results"
#
# Submit the whole array again to resume; tasks that have finished return at once.
#
#SBATCH --job-name=collsim-sweep
#SBATCH --array=1-16
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
#SBATCH --requeue
set -eu

: "${SLURM_ARRAY_TASK_ID:?submit this script with sbatch}"
part=$(((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN) / ${SLURM_ARRAY_TASK_STEP:-1} + 1))
exec collsim sweep "$@" --shard "$part/$SLURM_ARRAY_TASK_COUNT" --jobs "${SLURM_CPUS_PER_TASK:-1}"
