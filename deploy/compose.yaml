# One GPU server. docs/cluster.md has the commands, and the variables that this file asks for.
name: deskcheck

x-service: &service
  image: deskcheck-worker
  pull_policy: never
  init: true
  restart: unless-stopped
  ulimits: {nofile: 65536} # since Docker 29 the default is 1,024, which Ray outgrows

x-ray: &ray
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?a long random secret}
  HF_TOKEN:

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?a long random secret}
    networks: [database]
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=prefect]
      interval: 5s
      start_period: 60s

  prefect:
    <<: *service
    build: {context: .., dockerfile: deploy/worker.Dockerfile}
    command: [prefect, server, start, --host, 0.0.0.0]
    environment:
      PREFECT_HOME: /cache/prefect
      # A restart loses leases in memory, and a dead run then blocks `full` for good.
      PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE: prefect.server.concurrency.lease_storage.filesystem
      PREFECT_SERVER_API_AUTH_STRING: ${PREFECT_API_AUTH_STRING:?user:password}
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: postgres
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: ${POSTGRES_PASSWORD:?a long random secret}
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /tmp/prefect-ui
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
    networks: [default, database]
    volumes: [prefect:/cache]
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:4200/api/health")
      interval: 10s
      start_period: 180s

  # Only builds the image. Ray's workers start their own containers from it, on the host's engine.
  sandbox:
    image: deskcheck-sandbox
    pull_policy: never
    build: {context: ., dockerfile: sandbox.Dockerfile}
    command: [python3, -c, import numpy]
    network_mode: none

  ray:
    <<: *service
    command:
      - ray
      - start
      - --head
      - --block
      - --include-dashboard=false
      - --object-store-memory=2000000000
      - '--resources={"sandbox": ${SANDBOXES:-8}}'
    environment:
      <<: *ray
      DESKCHECK_SANDBOX_IMAGE: deskcheck-sandbox
    group_add: ["${DOCKER_GID:?the group that owns /var/run/docker.sock}"]
    shm_size: 16gb # a replica's GPUs talk through shared memory
    volumes:
      - cache:/cache
      - /var/run/docker.sock:/var/run/docker.sock
      - &sweeps ./sweeps:/opt/deskcheck/deploy/sweeps:ro
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
    depends_on:
      sandbox: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, ray, health-check, --address=127.0.0.1:6379]
      interval: 30s
      start_period: 120s

  worker:
    <<: *service
    command: [deploy/worker.sh]
    environment:
      <<: *ray
      RAY_ADDRESS: ray:6379
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: ${PREFECT_API_AUTH_STRING:?user:password}
      # Passed on where the host has them.
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      ANTHROPIC_API_KEY:
      ANTHROPIC_BASE_URL:
      GEMINI_API_KEY:
      GOOGLE_API_KEY:
      GOOGLE_GEMINI_BASE_URL:
      DEEPSEEK_API_KEY:
      DEEPSEEK_BASE_URL:
      OPENROUTER_API_KEY:
      OPENROUTER_BASE_URL:
      AZURE_OPENAI_API_KEY:
      AZURE_OPENAI_ENDPOINT:
      OLLAMA_API_KEY:
      OLLAMA_HOST:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
      AWS_REGION:
      AWS_ENDPOINT_URL:
    shm_size: 2gb
    stop_grace_period: 1m
    volumes: [cache:/cache, results:/opt/deskcheck/results, *sweeps]
    depends_on:
      prefect: {condition: service_healthy}
      ray: {condition: service_healthy}

networks:
  database: {internal: true}

volumes:
  cache:
  postgres:
  prefect:
  results:
