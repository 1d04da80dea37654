apiVersion: v1
kind: ResourceQuota
metadata: {name: compute}
spec:
  hard: {requests.cpu: 1, requests.memory: 600Mi, pods: 10}
