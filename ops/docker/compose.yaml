# One broker, a service for each stage, and the dashboard, on one host. See docs/deploying.md.
name: fedcast

x-fedcast: &fedcast
  image: fedcast:0.1.0
  pull_policy: never
  depends_on:
    kafka: {condition: service_healthy}
  environment:
    FEDCAST_BROKERS: kafka:9092
  volumes:
    - ${FEDCAST_PLUGINS:-./plugins}:/plugins:ro
    - ${FEDCAST_DATA:-./data}:/data:ro
    - /tmp
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 60s

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: /opt/kafka/bin/kafka-broker-api-versions.sh --bootstrap-server localhost:9092
      interval: 10s
      retries: 12

  context:
    <<: *fedcast
    command: worker --stage context --drain-timeout 50s --plugin-dir /plugins
  fanout:
    <<: *fedcast
    command: worker --stage fanout --drain-timeout 50s
  select:
    <<: *fedcast
    command: >-
      worker --stage select --drain-timeout 50s --plugin-dir /plugins
      ${FEDCAST_DB:+--db /data/$FEDCAST_DB}
  map:
    <<: *fedcast
    command: worker --stage map --drain-timeout 50s --plugin-dir /plugins --workers 1
    scale: 2
  collect:
    <<: *fedcast
    command: >-
      worker --stage collect --drain-timeout 50s --plugin-dir /plugins
      ${FEDCAST_DB:+--db /data/$FEDCAST_DB}

  dashboard:
    <<: *fedcast
    command: serve --listen 0.0.0.0:8080
    environment:
      FEDCAST_BROKERS: kafka:9092
      FEDCAST_TOKEN: ${FEDCAST_TOKEN:?set it to the output of openssl rand -hex 16}
    ports: ["127.0.0.1:8080:8080"]

  # For single commands: docker compose run --rm cli status
  cli:
    <<: *fedcast
    profiles: [cli]
    working_dir: /data
    restart: "no"

volumes:
  kafka:
