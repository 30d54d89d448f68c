# Builds and runs Python harnesses.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}
ARG APT_MIRROR=
COPY install-packages.sh host-ca.cr[t] /opt/fairlane/
RUN sh /opt/fairlane/install-packages.sh python3 python3-venv
