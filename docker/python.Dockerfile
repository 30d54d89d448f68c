# Builds and runs Python harnesses. The compiler is for a library's own source.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}
ARG APT_MIRROR=
COPY install-packages.sh host-ca.cr[t] /opt/fairlane/
RUN sh /opt/fairlane/install-packages.sh python3 python3-venv python3-dev gcc zlib1g-dev
