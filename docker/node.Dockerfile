# Builds and runs Node.js harnesses. Debian's Node.js is too old, so it comes from its makers' image.
ARG BASE_IMAGE=debian:trixie-slim
ARG NODE_IMAGE=node:24-slim
FROM ${NODE_IMAGE} AS node

FROM ${BASE_IMAGE}
ARG APT_MIRROR=
COPY install-packages.sh host-ca.cr[t] /opt/fairlane/
RUN sh /opt/fairlane/install-packages.sh build-essential python3 libssl-dev zlib1g-dev libzstd-dev
COPY --from=node /usr/local /opt/node
ENV PATH=/opt/node/bin:/usr/sbin:/usr/bin:/sbin:/bin
