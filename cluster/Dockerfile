# One image for runner, scheduler and workers. From the repository root:
#   docker build --platform linux/amd64 --file cluster/Dockerfile --tag REGISTRY/dtsm:TAG .
FROM python:3.15-slim

# Bokeh serves Dask's dashboard.
RUN --mount=type=bind,target=/source pip install --no-cache-dir --prefer-binary '/source[s3]' bokeh

# OpenShift runs the image as an arbitrary user of group 0.
RUN groupadd --gid 1000 dtsm && useradd --uid 1000 --gid 1000 --create-home dtsm \
    && chgrp 0 /home/dtsm && chmod g=u /home/dtsm
# A numeric ID, so that Kubernetes can verify runAsNonRoot.
USER 1000:1000
WORKDIR /home/dtsm
ENV PYTHONUNBUFFERED=1
CMD ["dtsm", "--help"]
