FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path host/hibernal --root /installed

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home hibernal \
    && install --directory --owner hibernal --mode 0700 /var/lib/hibernal
COPY --from=build /installed/bin/hibernal /usr/local/bin/
USER 10001
ENV HIBERNAL_DATA=/var/lib/hibernal HIBERNAL_LISTEN=0.0.0.0:7330
VOLUME /var/lib/hibernal
EXPOSE 7330
ENTRYPOINT ["hibernal"]
CMD ["serve"]
