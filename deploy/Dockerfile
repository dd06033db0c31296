# Build it from the top of the checkout: docker build -f deploy/Dockerfile -t zonewatch .

FROM debian:bookworm-slim AS resolver
RUN apt-get update \
    && apt-get install -y --no-install-recommends unbound dns-root-data \
    && rm -rf /var/lib/apt/lists/* /etc/unbound/unbound.conf.d/remote-control.conf \
    && install -o unbound -g unbound -m 644 /usr/share/dns/root.key /var/lib/unbound/root.key \
    && printf 'server:\n interface: 0.0.0.0\n access-control: 172.29.53.0/24 allow\n use-syslog: no\n' \
       > /etc/unbound/unbound.conf.d/compose.conf
COPY deploy/unbound.conf /etc/unbound/unbound.conf.d/zonewatch.conf
CMD ["unbound", "-d", "-p"]

FROM python:3.11-slim-bookworm AS build
COPY requirements/run.txt /source/requirements/
RUN python -m venv /opt/zonewatch && /opt/zonewatch/bin/pip install --no-deps -r /source/requirements/run.txt
COPY . /source
RUN /opt/zonewatch/bin/pip install --no-deps /source

FROM python:3.11-slim-bookworm AS base
RUN useradd --uid 10001 --user-group --home-dir /var/lib/zonewatch zonewatch \
    && install -d -o zonewatch -g zonewatch -m 750 /var/lib/zonewatch
COPY --from=build /opt/zonewatch /opt/zonewatch
ENV PATH=/opt/zonewatch/bin:$PATH ZONEWATCH_HOME=/var/lib/zonewatch
USER zonewatch
WORKDIR /var/lib/zonewatch
VOLUME /var/lib/zonewatch
EXPOSE 8000
ENTRYPOINT ["zonewatch"]
CMD ["serve", "--host", "0.0.0.0"]

# For the worker that renders pages: docker build -f deploy/Dockerfile --target render .
FROM base AS render
USER root
RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium-headless-shell fonts-liberation fonts-noto-core \
    && rm -rf /var/lib/apt/lists/*
USER zonewatch
CMD ["worker", "--queues", "render", "--concurrency", "2"]

FROM base AS zonewatch
