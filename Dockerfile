# The image in which every step runs. `make image` builds it; see docs/cluster.md.

# Any Linux with glibc, Python 3.11 or newer, and venv.
ARG BASE=python:3.11-slim-bookworm

# Any value adds spaCy, its English model and link-grammar. BASE must then have apt.
ARG ANNOTATORS=

# `make image` replaces this with the locked wheels from the folders that pip is set to search.
FROM scratch AS wheels


# Only what is written to /pins reaches the layer of dependencies, so other edits leave it cached.
FROM ${BASE} AS pins
COPY pyproject.toml requirements.lock /project/
COPY scripts/image_packages.py /project/scripts/
RUN python3 /project/scripts/image_packages.py list /pins


FROM ${BASE} AS runtime
# Kubeflow's launcher keeps artifacts in /minio, /s3 and /gcs, and its own files in /tmp. A cluster
# may choose any UID, which /etc/passwd will not hold: hence open folders, and HOME and USER.
# Pretrained models are downloaded to ~/.cache/huggingface, unless HF_HOME names a volume.
RUN python3 -m venv /opt/nhg \
    && echo "nhg:x:10001:10001:NHG:/home/nhg:/bin/sh" >> /etc/passwd \
    && echo "nhg:x:10001:" >> /etc/group \
    && install -d -m 1777 /home/nhg /minio /s3 /gcs /tmp/kfp_outputs
ENV PATH=/opt/nhg/bin:/usr/local/bin:/usr/bin:/bin \
    HOME=/home/nhg \
    USER=nhg \
    PYTHONSAFEPATH=1 \
    PYTHONUNBUFFERED=1 \
    PYTHONUTF8=1
WORKDIR /home/nhg
CMD ["nhg", "--help"]


# pip's settings may hold a password, so they are mounted as secrets and stay out of every layer.
FROM runtime AS builder
COPY --from=pins /pins /pins
RUN --mount=type=secret,id=pip-config --mount=type=secret,id=pip-cert \
    --mount=type=bind,from=wheels,target=/wheels \
    python3 /pins/image_packages.py install hatchling
COPY pyproject.toml README.md /project/
COPY components /project/components
COPY data_prep /project/data_prep
COPY nhg_core /project/nhg_core
COPY pipelines /project/pipelines
RUN pip install --no-index --no-deps --no-build-isolation --root /installed /project


FROM runtime AS tools
ARG ANNOTATORS
COPY --from=pins /pins /pins
RUN --mount=type=secret,id=pip-config --mount=type=secret,id=pip-cert \
    --mount=type=bind,from=wheels,target=/wheels \
    if [ -n "${ANNOTATORS}" ]; then python3 /pins/image_packages.py install annotators; fi


FROM tools AS cuda
# PyPI's PyTorch needs driver 580 and a Turing GPU, or newer. For older ones, give cu126.
ARG TORCH_BUILD=
RUN --mount=type=secret,id=pip-config --mount=type=secret,id=pip-cert \
    --mount=type=bind,from=wheels,target=/wheels \
    python3 /pins/image_packages.py install cuda ${TORCH_BUILD}
COPY --from=builder /installed/opt/nhg /opt/nhg
# PyTorch's wheels bring CUDA. These ask NVIDIA's container runtime for the host's driver.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64
# The image has no C compiler, which torch's Triton kernels would need.
ENV TORCH_DISABLE_NATIVE_JIT=1
USER 10001:10001


# A worker for Dataflow, Flink or Spark, without PyTorch. Like Beam's own image it runs as root,
# since the runner mounts the folders in which `boot` stages files.
FROM tools AS beam
RUN --mount=type=secret,id=pip-config --mount=type=secret,id=pip-cert \
    --mount=type=bind,from=wheels,target=/wheels \
    python3 /pins/image_packages.py install beam
# The tag must be the version of apache-beam in requirements.lock.
COPY --from=docker.io/apache/beam_python3.11_sdk:2.78.0 /opt/apache/beam /opt/apache/beam
COPY --from=builder /installed/opt/nhg /opt/nhg
# Or `boot` would start Python in a new virtual environment, which cannot see /opt/nhg.
ENV RUN_PYTHON_SDK_IN_DEFAULT_ENVIRONMENT=1
ENTRYPOINT ["/opt/apache/beam/boot"]
CMD []


FROM tools AS cpu
RUN --mount=type=secret,id=pip-config --mount=type=secret,id=pip-cert \
    --mount=type=bind,from=wheels,target=/wheels \
    python3 /pins/image_packages.py install cpu
COPY --from=builder /installed/opt/nhg /opt/nhg
USER 10001:10001
