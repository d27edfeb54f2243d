# docs/deploying.md explains this file. tests/e2e/deployment/ runs its commands and health checks.
name: gusset

x-gusset: &gusset
  image: gusset:cpu
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  volumes: ["files:/data/files", "cache:/cache"]
  environment:
    GUSSET_DATABASE_URL: postgres://gusset:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/gusset
    GUSSET_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    GUSSET_SECRET_KEY: ${GUSSET_SECRET_KEY:?set it in .env}
    GUSSET_ALLOWED_HOSTS: ${GUSSET_HOST:?set it in .env},127.0.0.1
    GUSSET_HTTPS: "1"
    GUSSET_LOG_LEVEL: INFO
    GUSSET_TIME_ZONE:
    GUSSET_BACKBONE:
    GUSSET_S3_BUCKET:
    AWS_ENDPOINT_URL:
    AWS_DEFAULT_REGION:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    AWS_CA_BUNDLE:
    AWS_REQUEST_CHECKSUM_CALCULATION:
    AWS_RESPONSE_CHECKSUM_VALIDATION:
  healthcheck:
    test: [CMD, gusset, doctor, --alive]
    interval: 60s
    timeout: 30s
    start_period: 60s

x-gpu: &gpu
  <<: *gusset
  image: gusset:gpu
  profiles: [gpu]
  shm_size: 2gb # Data loaders hand batches over in shared memory.
  deploy:
    resources:
      reservations:
        devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]

services:
  web:
    <<: *gusset
    # Only one service builds each image: concurrent builds of one tag can fail.
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: cpu
      args: { EXTRAS: "${GUSSET_EXTRAS:-server}" }
    command: [serve, --web-only, --host, 0.0.0.0, --port, "8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 15s
      start_period: 60s

  scheduler:
    <<: *gusset
    command: [scheduler]

  worker:
    <<: *gusset
    command: [worker, --queue, cpu]

  prefill:
    <<: *gusset
    command: [worker, --queue, prefill]
    deploy:
      replicas: ${CPU_MODEL_WORKERS:-1}

  trainer:
    <<: *gusset
    command: [worker, --queue, gpu]
    # Checkpoints outlive the container, so that a run resumes after `down` and `up`.
    volumes: ["files:/data/files", "cache:/cache", "scratch:/data/scratch"]
    deploy:
      replicas: ${CPU_MODEL_WORKERS:-1}

  gpu-prefill:
    <<: *gpu
    command: [worker, --queue, prefill]

  gpu-trainer:
    <<: *gpu
    build: { context: .., dockerfile: docker/Dockerfile, target: gpu }
    command: [worker, --queue, gpu]
    volumes: ["files:/data/files", "cache:/cache", "gpu-scratch:/data/scratch"]

  proxy:
    image: caddy:2
    restart: unless-stopped
    user: "1000"
    # Its image lets any user write under /data/caddy, and bind these ports.
    command: caddy reverse-proxy --from ${GUSSET_HOST:?set it in .env} --to web:8000 ${CADDY_OPTIONS:-}
    ports: ["80:80", "443:443"]
    volumes: ["certificates:/data"]
    depends_on:
      web: { condition: service_healthy }
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "443"]
      interval: 30s

  postgres:
    image: postgres:17 # A new major version can't read this volume: see docs/deploying.md.
    restart: unless-stopped
    user: postgres
    environment:
      POSTGRES_USER: gusset
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, gusset]
      interval: 5s
      retries: 12

  redis:
    image: redis:8
    restart: unless-stopped
    user: redis
    # No persistence: every job is in the database, and the scheduler resends lost messages.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  cache:
  certificates:
  database:
  files:
  gpu-scratch:
  scratch:
