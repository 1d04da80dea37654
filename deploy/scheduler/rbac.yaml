# All that `berth schedule --leader-elect` needs.
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth}
subjects: [{kind: ServiceAccount, name: berth, namespace: kube-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth}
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
  # Devices. Without these, only the pods that claim some wait.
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
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  # Why a pod waits, its nominated node, and the mark on a preempted one.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # Preemption.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  # WaitForFirstConsumer: a claim's selected node, and a volume's claim.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [patch]
  # A device claim's finalizer, its devices and its users. Newer API servers also check resourceclaims/binding for the last two.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaims/status, resourceclaims/binding]
    verbs: [patch]
  # The claim for a pod's extended resources, where devices serve them.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [create]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-lease, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-lease}
subjects: [{kind: ServiceAccount, name: berth, namespace: kube-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth-lease, namespace: kube-system}
rules:
  # The Lease has the name that --scheduler-name gives.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berth]
    verbs: [get, update]
  # RBAC cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
