# nightcrew with git and Node.js, for GitLab's `image:` and the like.
#
# The binary is static, so a project's own image can take just that:
#   COPY --from=THIS_IMAGE /usr/local/bin/nightcrew /usr/local/bin/

ARG RUST_IMAGE=docker.io/library/rust:1.95-alpine
ARG BASE_IMAGE=docker.io/library/node:24-bookworm-slim
# `source` compiles; `prebuilt` takes dist/amd64/nightcrew or dist/arm64/nightcrew.
ARG BINARY=source

FROM ${RUST_IMAGE} AS source
RUN apk add --no-cache musl-dev
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /built && cp /built/bin/nightcrew /nightcrew

FROM scratch AS prebuilt
ARG TARGETARCH
COPY dist/${TARGETARCH}/nightcrew /nightcrew

# The default is repeated, or Debian 12's buildah and podman would skip that stage as unused.
FROM ${BINARY:-source} AS binary

FROM ${BASE_IMAGE}
RUN if ! command -v git; then \
      apt-get update && apt-get install --yes --no-install-recommends ca-certificates git git-lfs openssh-client \
      && rm -rf /var/lib/apt/lists/*; \
    fi
# CI runners clone as root and then start the job as this user.
RUN git config --system safe.directory '*' && useradd --create-home --uid 10001 nightcrew
COPY --from=binary /nightcrew /usr/local/bin/nightcrew
USER 10001
WORKDIR /home/nightcrew
# GitLab hands an entrypoint a shell command, so there is none.
ENTRYPOINT []
CMD ["nightcrew", "--help"]
