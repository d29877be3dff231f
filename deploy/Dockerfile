# From the top of the checkout: docker build -f deploy/Dockerfile -t mtjoin .
ARG BASE=debian:bookworm-slim

FROM $BASE AS build
WORKDIR /src
COPY deploy/packages.sh deploy/
RUN ["bash", "-c", "source deploy/packages.sh && install_packages ${build_packages[@]} ${deb_packages[@]}"]
COPY . .
RUN cmake -S . -B build && cmake --build build --parallel "$(nproc)" && cd build && cpack

FROM $BASE
COPY --from=build /src/build/mtjoin_*.deb /tmp/
# The two folders are open to any user, so that a container can run as the owner of the data.
RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends /tmp/mtjoin_*.deb \
    && apt-get clean && rm -rf /tmp/mtjoin_*.deb /var/lib/apt/lists/* \
    && useradd --uid 7437 --user-group --no-create-home --shell /usr/sbin/nologin mtjoin \
    && install -d -m 1777 /var/lib/mtjoin /var/cache/mtjoin
ENV MTJOIN_SECRET_FILE=/var/lib/mtjoin/secret TMPDIR=/var/cache/mtjoin
USER 7437:7437
EXPOSE 7437
HEALTHCHECK --interval=10s --timeout=15s CMD ["mtjoin-master", "--workers", "127.0.0.1", "--status"]
CMD ["mtjoin-worker"]
