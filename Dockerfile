# Any image with Python 3.11 or newer as `python3`, its `venv` module, and libstdc++.
ARG BASE_IMAGE=python:3.13-slim

# pip and the build backend stay in this stage. Behind a proxy that inspects TLS, add
# `--secret id=ca-bundle,src=FILE`.
FROM ${BASE_IMAGE} AS tools
ENV PIP_CONSTRAINT=/source/constraints.txt PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY constraints.txt ./
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export PIP_CERT=/run/secrets/ca-bundle; fi \
    && python3 -m venv /opt/tools \
    && /opt/tools/bin/pip install hatchling==1.33.0

FROM tools AS dependencies
COPY pyproject.toml ./
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export PIP_CERT=/run/secrets/ca-bundle; fi \
    && python3 -c 'import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' \
       < pyproject.toml > requirements.txt \
    && python3 -m venv --without-pip /opt/kudo \
    && /opt/tools/bin/pip --python /opt/kudo/bin/python install --requirement requirements.txt

# The same build that the sandbox fetches. It is static, so it suits any base image. Python exits at
# once, since a thread of rattler's can crash its shutdown.
FROM dependencies AS helm
ARG HELM_VERSION=4.2.0
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export SSL_CERT_FILE=/run/secrets/ca-bundle; fi \
    && /opt/kudo/bin/python -c 'import asyncio, os, rattler, sys; \
       system = rattler.VirtualPackage.detect(); \
       records = asyncio.run(rattler.solve(["conda-forge"], sys.argv[1:], virtual_packages=system)); \
       asyncio.run(rattler.install(records, "/opt/helm", show_progress=False)); \
       os._exit(0)' \
       "kubernetes-helm=${HELM_VERSION}"

# Installed apart from its dependencies, so that a change to the source makes one small layer.
FROM dependencies AS package
COPY . ./
RUN /opt/tools/bin/hatchling build --target wheel \
    && /opt/tools/bin/pip --python /opt/kudo/bin/python install --no-deps --no-index \
       --root /package dist/*.whl

FROM ${BASE_IMAGE}
# pip compiles what it installs. The official images ship the standard library uncompiled, and on
# a read-only file system Python would compile it again at every start.
RUN python3 -m compileall -q -x '/(site-packages|tests?)/' \
    "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
COPY --from=helm /opt/helm/bin/helm /usr/local/bin/helm
COPY --from=dependencies /opt/kudo /opt/kudo
COPY --from=package /package/opt/kudo /opt/kudo
ENV PATH=/opt/kudo/bin:$PATH PYTHONUNBUFFERED=1
# These are loaded on first use, which is too late to learn that the base image cannot.
RUN python3 -c 'import bcrypt, lzma, cel_expr_python.cel, re2, starlark' && helm version
# A number, or the kubelet could not tell that it is not root.
USER 65532:65532
EXPOSE 8080 9443
ENTRYPOINT ["kudo"]
CMD ["controller"]
