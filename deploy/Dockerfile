# From the top of the checkout:
#   docker build -f deploy/Dockerfile -t basalt:0.1.0 .
FROM debian:12-slim AS build
WORKDIR /src
COPY scripts/install-packages.sh scripts/
RUN scripts/install-packages.sh build && scripts/install-packages.sh package
COPY . .
RUN make package

FROM debian:12-slim
COPY --from=build /src/build/basalt_*.deb /tmp/
RUN apt-get update \
 && apt-get install --yes --no-install-recommends /tmp/basalt_*.deb \
 && rm -rf /tmp/basalt_*.deb /var/lib/apt/lists/*
USER 65532:65532
EXPOSE 8080
# Volcano's Deployment gives arguments and no command, so this image can take the place of its own.
ENTRYPOINT ["/usr/bin/basalt"]
CMD ["run"]
