# From the repository's root: docker build --file compose/Dockerfile --tag weir:local .

FROM node:24.14.0-bookworm-slim AS node

FROM rust:1.95.0-bookworm AS build
COPY --from=node /usr/local /opt/node
ENV PATH=/opt/node/bin:$PATH CARGO_PROFILE_RELEASE_STRIP=symbols
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /src
COPY . .
# Cargo only warns if the console can't be built. An image must have it.
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo install --locked --path cli --root /out 2>&1 | tee /tmp/build.log \
    && ! grep 'console was left out' /tmp/build.log

FROM debian:12.13-slim
# Certificates for TLS to servers and handlers, and time zones for timers.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin weir
COPY --from=build /out/bin/weir /usr/local/bin/weir
USER 10001:10001
# A dispatcher and a worker answer on the same port, so that one health check suits both.
ENV WEIR_LISTEN=0.0.0.0:8080 WEIR_METRICS_LISTEN=0.0.0.0:8080
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=6s --start-period=2m CMD ["weir", "health", "--url", "http://127.0.0.1:8080"]
ENTRYPOINT ["weir"]
CMD ["--help"]
