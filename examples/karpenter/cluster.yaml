# A cluster that Karpenter runs, cut down from: kubectl get nodes,nodepools,daemonsets -A -o yaml
apiVersion: v1
kind: Node
metadata:
  name: node-1
  labels:
    karpenter.sh/nodepool: general
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: node-1
    node.kubernetes.io/instance-type: m5.large
    topology.kubernetes.io/zone: eu-west-1a
status:
  capacity: {cpu: 2, memory: 7577Mi, pods: 29}
  allocatable: {cpu: 1930m, memory: 6903Mi, pods: 29}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  limits: {cpu: 16}
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: node.kubernetes.io/instance-type, operator: In, values: [m5.large, m5.xlarge, m5.2xlarge]}
        - {key: topology.kubernetes.io/zone, operator: In, values: [eu-west-1a, eu-west-1b]}
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs, namespace: default}
spec:
  selector: {matchLabels: {app: logs}}
  template:
    metadata: {labels: {app: logs}}
    spec:
      containers: [{name: logs, image: "logs:1", resources: {requests: {cpu: 200m, memory: 256Mi}}}]
