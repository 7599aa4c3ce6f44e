ARG BASE=debian:bookworm-slim

FROM $BASE AS build
WORKDIR /src
COPY dev .
RUN ./dev setup
COPY . .
RUN ./dev deb

FROM $BASE
RUN --mount=type=bind,from=build,source=/src/build,target=/build \
    useradd --system --uid 10001 --user-group --home-dir /data sonde \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /build/sonde_*.deb curl openssl \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -o sonde -g sonde /data
USER 10001:10001
# The store, the certificate and the tokens go under /data/sonde.
ENV XDG_DATA_HOME=/data SONDE_LISTEN=0.0.0.0:50051 SONDE_HTTP_LISTEN=0.0.0.0:8080
VOLUME /data
EXPOSE 50051 8080
HEALTHCHECK --interval=10s --start-period=60s \
  CMD port=${SONDE_HTTP_LISTEN##*:}; [ "$port" = off ] \
   || curl -fsk "https://127.0.0.1:$port/readyz" || curl -fs "http://127.0.0.1:$port/readyz"
ENTRYPOINT ["sonde-server"]
