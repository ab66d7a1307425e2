# A user's own image: a library with its adapter, and nothing of ours. The context is tests/fixtures.
ARG BASE_IMAGE=docker.io/library/python:3.9-slim
FROM ${BASE_IMAGE}
RUN --mount=type=secret,id=ca python3 -m venv /own \
    && { [ ! -s /run/secrets/ca ] || export PIP_CERT=/run/secrets/ca; } \
    && /own/bin/pip install --no-cache-dir numpy
COPY site /own/site
COPY adapters /own/adapters
# The supervisor would not start if it saw this image's packages.
RUN echo 'raise ImportError("This is the wrong grpc.")' >/own/site/grpc.py
ENV PATH=/own/bin:$PATH PYTHONPATH=/own/site DEEPREL_ADAPTER_PATH=/own/adapters
