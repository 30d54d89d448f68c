# Runs a study's shard on Kubernetes. BASE_IMAGE has the toolchains and fairlane's dependencies, and
# content.tar fairlane itself and the builds.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}
ADD content.tar /opt/fairlane/
ENV PYTHONPATH=/opt/fairlane/code FAIRLANE_CACHE=/opt/fairlane/cache FAIRLANE_PREBUILT=1 HOME=/tmp LANG=C.UTF-8
USER 10001:10001
WORKDIR /tmp
