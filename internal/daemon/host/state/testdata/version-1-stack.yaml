apiVersion: berth/v1
kind: NodePool
metadata: {name: node}
spec: {count: 2, allocatable: {cpu: 1, memory: 256Mi}}
---
services:
  db:
    image: busybox
    command: [sleep, "1000"]
    environment: {MODE: fast, DB_PASSWORD: sample}
    volumes: ["data:/data", "common:/common"]
    deploy: {resources: {limits: {memory: 32M}}}
  web:
    image: busybox:1.37
    command: [sleep, "1000"]
    ports: ["8080:80"]
    networks: [front]
  migrate:
    image: busybox
    command: ["true"]
    deploy: {mode: replicated-job}
networks: {front: {}}
volumes:
  data: {}
  common: {driver_opts: {type: nfs, device: ":/common"}}
