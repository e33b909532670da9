# docker build --target cpu -t reward-audit:cpu .
# docker build --target cuda -t reward-audit:cuda .
FROM python:3.12-slim-bookworm AS wheel
WORKDIR /source
COPY pyproject.toml README.md ./
COPY clients clients
COPY migrations migrations
COPY service service
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheels .

FROM python:3.12-slim-bookworm AS base
RUN useradd --uid 10001 --create-home audit && install -d -o audit /data
COPY constraints.txt /wheels/
COPY --from=wheel /wheels /wheels
ENV REWARD_AUDIT_DATA_DIR=/data REWARD_AUDIT_LOG_FORMAT=json
EXPOSE 8000
ENTRYPOINT ["reward-audit"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]

# On Linux, PyPI's torch is the CUDA build and brings the CUDA libraries with it.
FROM base AS cuda
# GKE mounts the driver here, and does not tell the loader.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
RUN pip install --no-cache-dir --constraint /wheels/constraints.txt "$(echo /wheels/*.whl)[sac]" \
    && runtime="$(grep '^onnxruntime==' /wheels/constraints.txt)" \
    && pip uninstall --yes onnxruntime \
    && pip install --no-cache-dir "onnxruntime-gpu==${runtime#*==}"
USER 10001

FROM base AS cpu
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-cache-dir --constraint /wheels/constraints.txt --no-deps \
        ${TORCH_INDEX:+"--index-url=$TORCH_INDEX"} torch==2.13.0 \
    && pip install --no-cache-dir --constraint /wheels/constraints.txt "$(echo /wheels/*.whl)[sac]"
USER 10001
