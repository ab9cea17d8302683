# One image for every Ray node and for Prefect, so that their versions cannot differ.
#
#   docker build -f deploy/worker.Dockerfile -t deskcheck-worker .
#
# vLLM compiles kernels when it starts, so the base has nvcc, of the lock file's CUDA release.
# Any Debian or Ubuntu with Python 3.11 to 3.13 will do where there are no GPUs.
ARG BASE=nvidia/cuda:13.0.2-devel-ubuntu24.04
FROM ${BASE}

# The base decides these versions.
# hadolint ignore=DL3008
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates g++ ibverbs-providers python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/uv \
    && /opt/uv/bin/pip install --no-cache-dir uv==0.13.15

WORKDIR /opt/deskcheck
ARG EXTRAS="--extra=hosted --extra=trackers --extra=transformers --extra=vllm"
ENV UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never
COPY pyproject.toml uv.lock ./
# hadolint ignore=SC2086
RUN /opt/uv/bin/uv sync --locked --no-dev --no-install-project ${EXTRAS}
COPY . .
# The link is for KubeRay, whose login shell may reset PATH. Without ray_bootstrap_config.yaml a Ray
# head asks cloud metadata addresses where it runs, even with usage reports off.
# hadolint ignore=SC2086
RUN /opt/uv/bin/uv sync --locked --no-dev --no-editable ${EXTRAS} \
    && ln -s /opt/deskcheck/.venv/bin/ray /usr/local/bin/ray \
    && useradd --uid 10001 --user-group --create-home deskcheck \
    && echo '{}' > /home/deskcheck/ray_bootstrap_config.yaml \
    && install -d -o deskcheck -g deskcheck /cache results

ENV PATH=/opt/deskcheck/.venv/bin:${PATH} \
    HOME=/home/deskcheck \
    XDG_CACHE_HOME=/cache \
    PYTHONUNBUFFERED=1 \
    RAY_AUTH_MODE=token
# As in deskcheck/telemetry.py: `ray` and `prefect` start without it.
ENV AWS_EC2_METADATA_DISABLED=true \
    DO_NOT_TRACK=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    MLFLOW_DISABLE_TELEMETRY=true \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled: \
    WANDB_ERROR_REPORTING=false \
    VLLM_NO_USAGE_STATS=1
USER 10001:10001
ENTRYPOINT []
CMD ["deploy/worker.sh"]
