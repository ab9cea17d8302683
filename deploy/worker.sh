#!/usr/bin/env bash
# A container's Prefect worker. The runs that it starts are Ray drivers, and a driver must be on a
# Ray node, so it joins the cluster as a node with nothing to offer. It ends when either part does.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${RAY_ADDRESS:?name the Ray head}" "${PREFECT_API_URL:?name the Prefect server}"

trap 'jobs -p | xargs -r kill 2>/dev/null || true; wait' EXIT
trap 'exit 143' TERM

ulimit -Sn 65536 || true # as KubeRay does for its own commands
join="ray start --block --address=$RAY_ADDRESS --num-cpus=0 --num-gpus=0"
join+=" --object-store-memory=1000000000"
bash -c "exec ${KUBERAY_GEN_RAY_START_CMD:-$join}" &
deskcheck deploy
prefect worker start --pool deskcheck --type process --install-policy never &
wait -n
