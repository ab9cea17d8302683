#!/usr/bin/env bash
# Starts Ray on the job's nodes, runs one sweep on it, and ends what it started.
#
#   sbatch --nodes=2 infra/slurm/sweep.sbatch SWEEP.yaml [--store PATH_OR_URL] [--limit N]
#
# Submit it with deskcheck's environment active, at a path that every node has.
# A job that is requeued or submitted again resumes the sweep. One that loses a node is requeued:
# no node could join it, so a model that no longer fits would leave the other GPUs idle to the end.
#
#SBATCH --job-name=deskcheck
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --gpus-per-node=8
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:TERM@120
set -euo pipefail

: "${SLURM_JOB_ID:?submit this with sbatch}" "${1:?name a sweep file}"
if ! command -v deskcheck >/dev/null; then
    echo "deskcheck is not on PATH; run '. .venv/bin/activate' before sbatch" >&2
    exit 2
fi
port=${DESKCHECK_RAY_PORT:-$((20000 + SLURM_JOB_ID % 10000))}
log=$PWD/slurm-$SLURM_JOB_ID-ray.log
kept=$PWD/slurm-$SLURM_JOB_ID-logs
export PYTHONSAFEPATH=1 # or a deskcheck.py in this folder would be imported in place of ours
# Ray outgrows the usual 1,024 open files, and srun hands this limit on.
ulimit -Sn 65536 2>/dev/null || ulimit -Sn hard

# Other users can reach these nodes. The token is this job's alone, and is in no file or argument.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_ADDRESS=$SLURMD_NODENAME:$port
# Assigned first, since `eval "$(...)"` would hide a failure and start Ray with its reports on.
exports=$(python -c '
import os, shlex
from deskcheck import telemetry
telemetry.apply()
print("export", *(f"{name}={shlex.quote(os.environ[name])}" for name in telemetry.SETTINGS))')
eval "$exports"

# Without this file in its home, a Ray head asks cloud metadata addresses where it runs.
scratch=$(mktemp -d /tmp/deskcheck.XXXXXX) # a short path, for Ray's sockets
echo '{}' >"$scratch/ray_bootstrap_config.yaml"
export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}

started=() session=
# shellcheck disable=SC2329  # the trap calls it
finish() {
    trap '' TERM INT HUP
    for pid in "${started[@]}"; do # the driver first, so that it can store what it holds
        kill "$pid" 2>/dev/null || true
        wait "$pid" || true
    done
    [ -z "$session" ] || cp -r "$scratch/ray/$session/logs" "$kept/$session/head" || true
    rm -rf "$scratch"
}
trap finish EXIT
trap 'exit 143' TERM INT HUP

wait_for_nodes() {
    timeout 600 python - "$1" >>"$log" 2>&1 <<'END' &
import sys, time, ray
ray.init()
while sum(node["Alive"] for node in ray.nodes()) < int(sys.argv[1]):
    time.sleep(1)
END
    started=($! "${started[@]}")
    if ! wait -n; then
        echo "Ray did not start on every node; see $log" >&2
        exit 1
    fi
    started=("${started[@]:1}")
}

node=(ray start --block --object-store-memory=1000000000 --min-worker-port=0 --max-worker-port=0)
HOME=$scratch "${node[@]}" --head --port="$port" --temp-dir="$scratch/ray" \
    --include-dashboard=false --num-cpus=0 --num-gpus=0 >>"$log" 2>&1 &
started=($!)
wait_for_nodes 1 # two nodes that start at once on one machine can take the same socket

# A node's logs, its engines' among them, go straight to this folder, so that they outlast the node.
# Ray has no setting for that, and its sockets need a local disk, so its logs folder is a link.
# shellcheck disable=SC2016  # each node expands it
on_each_node='
    logs=$1/$SLURMD_NODENAME session=$2 && shift 2
    own=$(mktemp -d /tmp/deskcheck.XXXXXX) && mkdir -p "$logs" "$own/$session" || exit
    ln -s "$logs" "$own/$session/logs"
    trap "kill \$! 2>/dev/null; wait; rm -rf $own" EXIT
    trap "exit 143" TERM INT HUP
    "$@" --temp-dir="$own" &
    wait $!'
session=$(basename "$(readlink "$scratch/ray/session_latest")")
mkdir -p "$kept/$session"

# Under `sbatch --no-kill`, a node that is lost must not take the others with it.
srun --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --cpu-bind=none \
    --export=ALL --no-kill --kill-on-bad-exit=0 --wait=0 \
    bash -c "$on_each_node" ray-node "$kept/$session" "$session" \
    "${node[@]}" --address="$RAY_ADDRESS" --resources="{\"sandbox\": ${SANDBOXES:-8}}" \
    >>"$log" 2>&1 &
started=($! "${started[@]}")
wait_for_nodes $((SLURM_JOB_NUM_NODES + 1)) # the sweep sizes itself by those there at its start

deskcheck run "$@" &
started=($! "${started[@]}")
wait $!
