# A cluster on one machine. docs/deploying.md shows how to make the .env file beside this one.
name: zonewatch

x-zonewatch: &zonewatch
  build: {context: .., dockerfile: deploy/Dockerfile, target: zonewatch}
  env_file: .env # for further ZONEWATCH_* settings
  environment:
    # A container's own name changes whenever it is made anew, and would have to be admitted each time.
    ZONEWATCH_HOST_NAME: ${ZONEWATCH_HOST_NAME:?name this machine in .env}
    ZONEWATCH_DATABASE_URL: postgresql://zonewatch@postgres/zonewatch
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    ZONEWATCH_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env, in letters and digits}@redis:6379/0
    ZONEWATCH_RESOLVERS: 172.29.53.53
    ZONEWATCH_LOG_FORMAT: ${ZONEWATCH_LOG_FORMAT:-json}
  volumes:
    - home:/var/lib/zonewatch # the stored content and the generated keys
    - /tmp # on disk, because whole zone files pass through it
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
    resolver: {condition: service_started}
  restart: unless-stopped
  init: true
  stop_grace_period: 5m
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits: {nofile: 65536}
  logging: {driver: local} # which rotates: logs may name domains

services:
  site:
    <<: *zonewatch
    command: [serve, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/readyz")
      start_period: 2m

  beat:
    <<: *zonewatch
    command: [beat]

  control:
    <<: *zonewatch
    command: [worker, --queues, control, --concurrency, "4"]

  worker:
    <<: *zonewatch
    command: [worker]

  render:
    <<: *zonewatch
    build: {context: .., dockerfile: deploy/Dockerfile, target: render}
    command: [worker, --queues, render, --concurrency, "2"]
    # Chromium builds its sandbox from user namespaces, which Docker's usual filter denies.
    security_opt: ["no-new-privileges:true", "seccomp=unconfined"]
    mem_limit: 3g

  postgres:
    image: postgres:15
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: zonewatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 1g
    healthcheck:
      # Over TCP, because the image's first start runs a temporary server on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, zonewatch]
      interval: 3s
      start_period: 1m
    restart: unless-stopped
    stop_grace_period: 2m

  redis:
    image: redis:7.0
    # It keeps nothing on disk: lost messages are sent again.
    command: [redis-server, --maxmemory-policy, noeviction, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 3s
      start_period: 1m
    restart: unless-stopped

  resolver:
    build: {context: .., dockerfile: deploy/Dockerfile, target: resolver}
    networks:
      default: {ipv4_address: 172.29.53.53}
    ulimits: {nofile: 65536}
    restart: unless-stopped

networks:
  default:
    ipam:
      config: [{subnet: 172.29.53.0/24, ip_range: 172.29.53.128/25}]

volumes:
  home:
  postgres:
