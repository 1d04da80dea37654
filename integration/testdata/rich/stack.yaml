version: "3.9"
services:
  app:
    image: berth-busybox:1
    command: [sleep, "3600"]
    stop_signal: SIGKILL
    stop_grace_period: 3s
    user: "1000"
    working_dir: /bin
    environment: {MODE: fast, EMPTY: "", PORT: 8080}
    labels: {tier: back}
    extra_hosts: ["db:192.0.2.7"]
    cap_drop: [NET_RAW]
    volumes:
      - data:/data
      - {type: tmpfs, target: /scratch, tmpfs: {size: 1000000}}
      - {type: bind, source: /etc/passwd, target: /users, read_only: true}
    configs:
      - {source: settings, target: /app.conf, mode: 0444}
    healthcheck:
      test: [CMD, /bin/busybox, "true"]
      interval: 1s
      timeout: 30s
      retries: 10
    logging:
      driver: json-file
      options: {max-size: 1m}
    ulimits:
      nofile: {soft: 1024, hard: 2048}
    deploy:
      replicas: 2
      labels: {owner: shop}
      restart_policy: {condition: on-failure, max_attempts: 3, window: 1m}
      update_config: {parallelism: 2, order: start-first}
      resources:
        reservations: {cpus: "0.1", memory: 16M}
      placement:
        constraints: [node.platform.os == linux]
volumes:
  data:
configs:
  settings: {file: ./app.conf}
networks:
  default: {external: true, name: host}
