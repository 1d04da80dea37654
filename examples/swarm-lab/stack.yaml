version: "3.8"
services:
  # Held to zone a, and kept even over the racks.
  web:
    image: busybox:1.37
    command: ["sleep", "3600"]
    deploy:
      replicas: 4
      resources:
        reservations: {cpus: "0.25", memory: 64M}
      placement:
        constraints:
          - node.labels.zone==a
        preferences:
          - spread: node.labels.rack

  # There is no zone c, so this one waits.
  report:
    image: busybox:1.37
    command: ["sleep", "3600"]
    deploy:
      placement:
        constraints:
          - node.labels.zone==c
