# One host. Set POSTGRES_PASSWORD (letters and digits) and REWARD_AUDIT_API_KEY, then:
#   docker compose -f deploy/compose.yaml up --build
name: reward-audit

x-service: &service
  image: reward-audit:cpu
  pull_policy: never
  environment: &environment
    REWARD_AUDIT_DATABASE_URL: postgresql://audit:${POSTGRES_PASSWORD:?}@postgres/audit
    REWARD_AUDIT_STORE_URL: file:///data/objects
  volumes: ["data:/data"]
  restart: unless-stopped
  stop_grace_period: 30s

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: audit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, audit]
      interval: 2s
      retries: 30

  api:
    <<: *service
    build: {context: .., target: cpu}  # The workers run this image too.
    command: [serve, --host, 0.0.0.0, --no-worker]
    environment:
      <<: *environment
      REWARD_AUDIT_API_KEY: ${REWARD_AUDIT_API_KEY:?}
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/ready').raise_for_status()"]
      interval: 5s
      retries: 24

  worker: &worker
    <<: *service
    command: [worker]
    deploy: {replicas: 2}
    depends_on:
      api: {condition: service_healthy}

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    image: reward-audit:cuda
    build: {context: .., target: cuda}
    environment:
      <<: *environment
      REWARD_AUDIT_WORKER_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes: ["./monitoring:/etc/prometheus:ro"]
    secrets: [metrics_key]
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

secrets:
  metrics_key: {environment: REWARD_AUDIT_API_KEY}

volumes:
  data:
  postgres:
