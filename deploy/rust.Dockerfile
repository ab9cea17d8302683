# Where Rust programs run. Its toolchain decides the ground truth, so give every node this image.
#
#   docker build -t deskcheck-rust - < deploy/rust.Dockerfile
ARG BASE=debian:trixie-slim
FROM ${BASE}

# Python confines and watches each program. The base's release pins the packages' versions.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 rustc gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*

USER 65534:65534
