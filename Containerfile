# podman build -t gpuguard:0.1.0 .
ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY scripts/install-deps scripts/
RUN scripts/install-deps build
COPY Makefile ./
COPY tests/tests.mk tests/
COPY src src
# strip keeps the kernel programs' BTF: they are data in the program.
RUN make -j"$(nproc)" build/gpuguard && strip build/gpuguard

FROM ${BASE}
RUN apt-get update && apt-get install -y --no-install-recommends \
      ca-certificates libbpf1 libevent-core-2.1-7 libevent-extra-2.1-7 libevent-openssl-2.1-7 \
      libjansson4 liblz4-1 libseccomp2 libssl3 libyaml-0-2 libzstd1 zlib1g \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /src/build/gpuguard /usr/bin/gpuguard
ENTRYPOINT ["/usr/bin/gpuguard"]
CMD ["run"]
