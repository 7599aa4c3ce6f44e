# sonde on PostgreSQL, watched by Prometheus. In this folder:
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 16)" >.env && docker compose up --detach
name: sonde

x-image: &image
  build: ../..
  volumes: [secrets:/data]

services:
  # Makes the tokens once. Prometheus runs as another user, and can read only its own.
  tokens:
    <<: *image
    entrypoint: [sh, -ec]
    command:
      - |
        mkdir -p /data/sonde/secrets/tokens && cd /data/sonde/secrets/tokens
        [ -s owner.admin ] || (umask 077 && openssl rand -hex 32 >owner.admin)
        [ -s prometheus.read ] || openssl rand -hex 32 >prometheus.read
    healthcheck: {disable: true}

  sonde:
    <<: *image
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    environment:
      SONDE_STORE: postgresql://sonde@postgres/sonde
      PGPASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
      SONDE_HOSTNAMES: sonde,${SONDE_HOSTNAMES:-localhost}
    ports: ["50051:50051", "8080:8080"]
    depends_on:
      tokens: {condition: service_completed_successfully}
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: sonde
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=sonde]
      interval: 5s
      retries: 20

  prometheus:
    image: prom/prometheus:v2.42.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - secrets:/data:ro
      - prometheus:/prometheus
    depends_on:
      sonde: {condition: service_healthy}

volumes:
  secrets:
  postgres:
  prometheus:
