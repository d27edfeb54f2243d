# The build context is the repository's root. The targets are `cpu` and `gpu`.

# Other mirrors can be named for each base image.
ARG NODE_IMAGE=node:26-trixie-slim
ARG PYTHON_IMAGE=python:3.14-slim-trixie
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2

FROM $NODE_IMAGE AS node
FROM $MICROMAMBA_IMAGE AS micromamba

FROM $PYTHON_IMAGE AS wheel
# Node links against libatomic, which the slim image lacks.
RUN apt-get update && apt-get install --yes --no-install-recommends libatomic1
COPY --from=node /usr/local/ /opt/node/
ENV PATH=$PATH:/opt/node/bin
WORKDIR /source
COPY . .
# Pip accepts hashes only if every requirement has one, which the wheel itself doesn't.
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheel . \
    && sed -n 's/^\([a-z].*\) \\$/\1/p' constraints.txt > /wheel/constraints.txt

FROM $PYTHON_IMAGE AS base
RUN useradd --create-home --uid 1000 gusset \
    && install -d -o gusset -m 700 /data /data/files /data/scratch /cache /opt/environments
# Conda environments belong to the image: in the /cache volume, a rebuilt image would never update them.
ENV GUSSET_DATA=/data GUSSET_CACHE=/cache GUSSET_ENVIRONMENTS=/opt/environments HF_HOME=/cache/hub PYTHONUNBUFFERED=1
WORKDIR /data
ENTRYPOINT ["gusset"]
CMD ["serve", "--host", "0.0.0.0"]

FROM base AS cpu
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ARG EXTRAS=server
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install --no-cache-dir --constraint /wheel/constraints.txt --index-url "$TORCH_INDEX" --no-deps torch torchvision \
    && pip install --no-cache-dir --constraint /wheel/constraints.txt "$(echo /wheel/*.whl)[$EXTRAS]"
USER 1000

FROM base AS gpu
COPY --from=micromamba /bin/micromamba /usr/local/bin/
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install --no-cache-dir --constraint /wheel/constraints.txt "$(echo /wheel/*.whl)[server,yolo]"
USER 1000
# The volume at /cache must start empty, so the downloads of this step are discarded.
RUN GUSSET_DATA=/tmp/setup GUSSET_CACHE=/tmp/setup gusset setup mask-rcnn --cuda \
    && micromamba clean --all --yes && rm -r /tmp/setup
