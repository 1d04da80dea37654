# All that `berth schedule --dry-run` needs. It can change nothing, and read no Secret.
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth-dry-run, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-dry-run}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-dry-run}
subjects: [{kind: ServiceAccount, name: berth-dry-run, namespace: kube-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-dry-run}
rules:
  - apiGroups: [""]
    resources: [pods, nodes, namespaces, services, replicationcontrollers, persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities]
    verbs: [list, watch]
  # Devices. Without these, it cannot explain the pods that claim some.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceslices, deviceclasses, devicetaintrules]
    verbs: [list, watch]
  # Only for the page, which says why pods are not created or started. berth runs without these three.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
