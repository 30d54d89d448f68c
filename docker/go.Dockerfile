# Builds and runs Go harnesses. Debian's Go fetches the newer one that a go.mod asks for.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}
ARG APT_MIRROR=
COPY install-packages.sh host-ca.cr[t] /opt/fairlane/
RUN sh /opt/fairlane/install-packages.sh golang-go gcc libc6-dev
ENV GOTOOLCHAIN=auto
