version: "3.8"
services:
  huge:
    image: berth-busybox:1
    command: [sleep, "3600"]
    deploy:
      resources: {reservations: {memory: 64G}}
  web:
    image: berth-busybox:1
    entrypoint: [/bin/busybox, sh, -c, "sleep 3600 # CANARY-command"]
    command: [CANARY-argument]
    stop_signal: SIGKILL
    environment: {PASSWORD: CANARY-environment, MODE: CANARY-setting}
    labels: {token: CANARY-container-label}
    healthcheck: {test: [CMD, /bin/busybox, echo, CANARY-probe], interval: 1s}
    logging: {driver: json-file, options: {tag: CANARY-log-option}}
    deploy:
      replicas: 2
      labels: {proxy.auth: CANARY-service-label}
      # No node is spare, so an update gets stuck and cannot pass for no change.
      update_config: {order: start-first}
      resources: {reservations: {memory: 600M}}
networks:
  default: {external: true, name: host}
