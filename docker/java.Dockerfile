# Builds and runs the broker and Java harnesses.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}
ARG APT_MIRROR=
ARG JDK=25
COPY install-packages.sh host-ca.cr[t] /opt/fairlane/
RUN sh /opt/fairlane/install-packages.sh "openjdk-${JDK}-jdk-headless" maven
