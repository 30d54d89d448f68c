# Builds and runs C harnesses. Cargo fetches librdkafka's source.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}
ARG APT_MIRROR=
COPY install-packages.sh host-ca.cr[t] /opt/fairlane/
RUN sh /opt/fairlane/install-packages.sh \
    cargo rustc build-essential pkg-config python3 libssl-dev zlib1g-dev libzstd-dev
