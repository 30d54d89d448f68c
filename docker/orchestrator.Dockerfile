# Runs fairlane itself. BASE_IMAGE has Python's toolchain, in which a build step has already
# downloaded wheels/, so that no mirror's login is needed here. fairlane's own code is mounted.
ARG BASE_IMAGE
FROM ${BASE_IMAGE} AS install
COPY wheels /wheels
RUN python3 -m venv /opt/fairlane/venv && /opt/fairlane/venv/bin/pip install --no-index --no-deps /wheels/*.whl

FROM ${BASE_IMAGE}
COPY --from=install /opt/fairlane/venv /opt/fairlane/venv
ENV PATH=/opt/fairlane/venv/bin:/opt/node/bin:/usr/sbin:/usr/bin:/sbin:/bin
