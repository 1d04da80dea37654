{apiVersion: v1, kind: Namespace, metadata: {name: meshed, labels: {mesh: enabled}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: meshed-baseline, labels: {mesh: enabled}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: restricted, labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: counted, labels: {}}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: team, namespace: meshed}, spec: {hard: {requests.cpu: 2}}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: team, namespace: counted}, spec: {hard: {count/replicasets.apps: 1, requests.storage: 10Gi, configmaps: 2}}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: manual}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: counted}, data: {password: CANARY-config}}
