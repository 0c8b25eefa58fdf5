# Tidebell on one machine: docker compose up --build --wait. See docs/cluster.md.

x-service: &service
  build:
    context: .
    dockerfile: infra/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    kafka: {condition: service_healthy}
    postgres: {condition: service_healthy}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8460/healthz', timeout=4)"]
    interval: 5s
    timeout: 5s
    retries: 3
    start_period: 60s

x-environment: &environment
  TIDEBELL_KAFKA: kafka:29092
  TIDEBELL_TOPIC_PREFIX: ${TIDEBELL_TOPIC_PREFIX:-}
  TIDEBELL_DATABASE: postgresql://tidebell@postgres:5432/tidebell
  # Not in the URL, where some characters would need escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
  TIDEBELL_PORT: "8460"

services:
  kafka:
    image: apache/kafka:4.3.1
    restart: unless-stopped
    stop_grace_period: 30s
    ports: ["127.0.0.1:${KAFKA_PORT:-9092}:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      CLUSTER_ID: dGlkZWJlbGwtY29tcG9zZQ
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://:29092,HOST://:9092,CONTROLLER://:29093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:29092,HOST://127.0.0.1:${KAFKA_PORT:-9092}
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:29093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR: "1"
      # With no replica to hold a record, only the disk can make its acknowledgement true.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: "1"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:29092"]
      interval: 15s
      timeout: 15s
      retries: 4
      start_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: tidebell
      POSTGRES_DB: tidebell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
    healthcheck:
      # Over TCP, because the server that runs during the first start answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tidebell]
      interval: 5s
      timeout: 5s
      retries: 6
      start_period: 30s

  schedules:
    <<: *service
    command: [tidebell, serve, schedules]
    environment: *environment

  matcher:
    <<: *service
    command: [tidebell, serve, matcher]
    environment: *environment

  work-items:
    <<: *service
    command: [tidebell, serve, work-items]
    # Running steps are given time to end.
    stop_grace_period: 10m
    volumes: ["${TIDEBELL_SECRETS_DIR:-secrets}:/run/secrets/tidebell:ro"]
    environment:
      <<: *environment
      TIDEBELL_SECRETS_DIR: /run/secrets/tidebell
      TIDEBELL_ALERTMANAGER_URL: ${TIDEBELL_ALERTMANAGER_URL:-}

  console:
    <<: *service
    command: [tidebell, serve, console]
    ports: ["127.0.0.1:${CONSOLE_PORT:-8460}:8460"]
    environment:
      <<: *environment
      # Every interface of the container, so that the published port reaches it.
      TIDEBELL_HOST: 0.0.0.0
      TIDEBELL_TOKEN: ${TIDEBELL_TOKEN:?choose a token for the console and the API}
      TIDEBELL_ALLOWED_HOSTS: console,${TIDEBELL_ALLOWED_HOSTS:-}

volumes:
  kafka:
  postgres:
  secrets:
