#!/bin/bash
# Puts verl in .venv-verl, to be imported beside .venv, for `make test-training`.
#
# verl asks for an older Transformers than .venv has. Its data set and its reward manager, which are
# all that can run without a GPU, work with either.
set -euo pipefail
cd "$(dirname "$0")/.."
"${UV:-uv}" pip install --quiet --no-config --python .venv --target .venv-verl --no-deps \
  verl==0.9.1 tensordict==0.10.0 hydra-core omegaconf antlr4-python3-runtime==4.9.3 \
  codetiming orjson pylatexenc pyvers torchdata
