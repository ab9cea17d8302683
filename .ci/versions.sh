#!/usr/bin/env bash
# Tests the built wheel on the lowest or the newest releases that pyproject.toml allows.
#
#   .ci/versions.sh lowest|newest [PYTEST ARGUMENTS]
#
# The lock file plays no part, as for a user who installs the wheel. PYTHON overrides the interpreter.
set -euo pipefail
cd "$(dirname "$0")/.."
case ${1:-} in
lowest) resolution=lowest-direct python=3.11 ;;
newest) resolution=highest python=3.13 ;;
*) echo "usage: $0 lowest|newest [PYTEST ARGUMENTS]" >&2 && exit 2 ;;
esac
venv=.venv-$1 uv=("${UV:-uv}" --quiet --no-config)
shift
unset PYTHONPATH

"${uv[@]}" venv --clear --python "${PYTHON:-$python}" "$venv"
"${uv[@]}" build --out-dir "$venv/dist"
"${uv[@]}" pip compile --python "$venv" --resolution "$resolution" \
    --extra hosted --extra trackers --extra transformers \
    --no-annotate --no-header --output-file "$venv/versions.txt" pyproject.toml
"${uv[@]}" pip install --python "$venv" --compile-bytecode --requirement "$venv/versions.txt" \
    "$venv"/dist/*.whl pytest pytest-timeout hypothesis playwright
echo "the versions are in $venv/versions.txt"

# Whole sweeps, and then the parts that lean hardest on a library.
[ $# -gt 0 ] || set -- tests/deploy/test_services.py tests/flows/test_run.py tests/releases \
    tests/workers/test_{cluster,ray_private}.py tests/workers/engines/test_transformers.py \
    tests/workers/engines/hosted tests/pipeline/test_batches.py tests/report/test_tracking.py \
    tests/datasets tests/languages/python/rewrites tests/store/test_store.py tests/report/test_document.py
exec "$venv/bin/pytest" -m "not (vllm or faults or llama_cpp or training)" "$@"
