# From the top of a checkout: docker build -f ops/docker/Dockerfile -t fedcast:0.1.0 .
# Debian's stable release fixes the versions, and keeps only the latest fix of each.
# hadolint global ignore=DL3008
FROM debian:12-slim AS build
WORKDIR /src
COPY ops/setup ops/setup-parquet ops/
RUN ops/setup build parquet && apt-get install -y --no-install-recommends dpkg-dev file
COPY . .
RUN cmake -S . -B build -G Ninja -DFEDCAST_TESTS=OFF -DFEDCAST_EXAMPLES=OFF \
    && cmake --build build \
    && cpack --config build/CPackConfig.cmake -B /packages

FROM debian:12-slim
RUN --mount=from=build,source=/packages,target=/packages \
    apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates /packages/fedcast_*.deb \
    && rm -rf /var/lib/apt/lists/*
USER 10001:10001
ENTRYPOINT ["fedcast"]
CMD ["--help"]
