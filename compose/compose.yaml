# ./make-env && docker compose up --detach --wait
name: weir

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-settings: &settings
  WEIR_DATABASE_URL: postgres://weir:${POSTGRES_PASSWORD:?run ./make-env}@postgres:5432/weir
  WEIR_AMQP_URL: amqp://weir:${RABBITMQ_PASSWORD:?run ./make-env}@rabbitmq:5672/%2f
  WEIR_METRICS_TOKEN: ${WEIR_METRICS_TOKEN:?run ./make-env}
  WEIR_LOG: ${WEIR_LOG:-}
  WEIR_LOG_FORMAT: ${WEIR_LOG_FORMAT:-json}

# The image brings the health check.
x-weir: &weir
  <<: *service
  image: weir:local
  pull_policy: never
  # Reaps what a handler's program leaves behind.
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

x-dispatcher: &dispatcher
  <<: *weir
  command: [dispatcher]
  environment:
    <<: *settings
    WEIR_ADMIN_TOKEN: ${WEIR_ADMIN_TOKEN:?run ./make-env}
  networks:
    default:
      aliases: [dispatcher]
  # Each long poll holds a socket.
  ulimits: &many-sockets
    nofile: 65536
  # Requests in flight get 10 seconds.
  stop_grace_period: 20s
  depends_on:
    postgres: {condition: service_healthy}
    rabbitmq: {condition: service_healthy}

x-after-dispatchers: &after-dispatchers
  dispatcher-1: {condition: service_healthy}
  dispatcher-2: {condition: service_healthy}

services:
  postgres:
    <<: *service
    image: postgres:18.6
    # Each dispatcher and each worker opens up to about 20 connections.
    command: [postgres, -c, max_connections=500, -c, shared_buffers=512MB, -c, max_wal_size=4GB]
    environment:
      POSTGRES_USER: weir
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run ./make-env}
    volumes: [postgres:/var/lib/postgresql]
    shm_size: 512mb
    stop_grace_period: 1m
    healthcheck:
      # Over TCP, on which the server that only initialises the volume doesn't listen.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=weir]
      interval: 5s
      start_period: 1m

  rabbitmq:
    <<: *service
    image: rabbitmq:4.2.5
    # Its data is filed under its host name.
    hostname: rabbitmq
    # A health check that ran as root could create a cookie file that the server can't read.
    user: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: weir
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?run ./make-env}
    volumes: [rabbitmq:/var/lib/rabbitmq]
    stop_grace_period: 30s
    healthcheck:
      # rabbitmq-diagnostics would start an Erlang node each time.
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/5672"]
      interval: 5s
      start_period: 2m

  dispatcher-1:
    <<: *dispatcher
    # Once, for all three services.
    build:
      context: ..
      dockerfile: compose/Dockerfile

  dispatcher-2: *dispatcher

  # Each is named after its container, so there can be any number.
  worker:
    <<: *weir
    command: [worker]
    environment:
      <<: *settings
      WEIR_HANDLER: ${WEIR_HANDLER:-}
      WEIR_SLOTS: ${WEIR_SLOTS:-}
    deploy:
      replicas: ${WORKERS:-3}
    extra_hosts: ["host.docker.internal:host-gateway"]
    # A job that is still running then is run again by another worker.
    stop_grace_period: ${WORKER_GRACE:-2m}
    depends_on: *after-dispatchers

  gateway:
    <<: *service
    image: caddy:2.11.2-alpine
    user: "65534:65534"
    environment:
      XDG_CONFIG_HOME: /tmp
      XDG_DATA_HOME: /tmp
    volumes: [./gateway:/etc/caddy:ro]
    ports: ["127.0.0.1:${GATEWAY_PORT:-8080}:8080"]
    ulimits: *many-sockets
    stop_grace_period: 15s
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/healthz"]
      interval: 5s
      start_period: 30s
    depends_on: *after-dispatchers

  # It has no published port, since it asks nobody to sign in and its series name every tenant's processes.
  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.1
    volumes: [./prometheus:/etc/prometheus:ro, prometheus:/prometheus]
    secrets:
      - {source: metrics-token, mode: 0444}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 5s
      start_period: 2m

  grafana:
    <<: *service
    image: grafana/grafana:12.3.11
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run ./make-env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/cluster.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 5s
      start_period: 2m
    depends_on: [prometheus]

secrets:
  metrics-token:
    environment: WEIR_METRICS_TOKEN

volumes:
  postgres:
  rabbitmq:
  prometheus:
  grafana:
