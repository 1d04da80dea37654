package kube

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/model"
	"github.com/berth-scheduler/berth/internal/note"
)

var countedAs = map[string]corev1.ResourceName{
	kindDeployment: "count/deployments.apps", kindReplicaSet: "count/replicasets.apps", kindStatefulSet: "count/statefulsets.apps",
	kindDaemonSet: "count/daemonsets.apps", kindJob: "count/jobs.batch", kindCronJob: "count/cronjobs.batch",
	kindReplicationController: "count/replicationcontrollers",
}

// noteObjectQuotas says so when what the files add may pass a quota on something that pods need first.
func (b *builder) noteObjectQuotas(workloads []*model.Workload) {
	if len(b.quotas.values) == 0 {
		return
	}
	added := b.addedObjects(workloads)
	for _, entry := range byName(b.quotas) {
		quota, used := entry.object, cmp.Or(entry.live, entry.object).Status.Used
		for _, name := range slices.Sorted(maps.Keys(added[quota.Namespace])) {
			hard, capped := quota.Spec.Hard[name]
			total := used[name]
			if more := added[quota.Namespace][name]; capped && total.Value()+more > hard.Value() {
				subject := ownerRef{"ResourceQuota", refOf(quota)}.subject()
				b.notes.Add(note.ObjectQuota.New("%s caps %s at %s, which the files may pass", subject, name, &hard).About(subject))
			}
		}
	}
}

// addedObjects estimates, by namespace, what the files add to each figure of a quota.
func (b *builder) addedObjects(workloads []*model.Workload) map[string]map[corev1.ResourceName]int64 {
	added := map[string]map[corev1.ResourceName]int64{}
	add := func(namespace string, name corev1.ResourceName, amount int64) {
		if added[namespace] == nil {
			added[namespace] = map[corev1.ResourceName]int64{}
		}
		added[namespace][name] += amount
	}
	addClaim := func(namespace string, claim *corev1.PersistentVolumeClaim) {
		class, _ := b.classOf(claim)
		for _, prefix := range []string{"", class + ".storageclass.storage.k8s.io/"} {
			add(namespace, corev1.ResourceName(prefix)+corev1.ResourcePersistentVolumeClaims, 1)
			add(namespace, corev1.ResourceName(prefix)+corev1.ResourceRequestsStorage, storageBytes(claim.Spec.Resources.Requests))
		}
		add(namespace, "count/persistentvolumeclaims", 1)
	}
	for _, entry := range b.claims.values {
		if entry.origin == FromFile && entry.live == nil {
			addClaim(entry.object.Namespace, entry.object)
		}
	}
	for _, w := range workloads {
		c, found := b.controllers.get(refOfWorkload(w))
		if !found || !c.intended {
			continue
		}
		if c.live == nil {
			add(w.Namespace, countedAs[c.kind], 1)
		}
		if c.kind == kindDeployment && (c.live == nil || c.live.fingerprint != c.fingerprint) {
			add(w.Namespace, countedAs[kindReplicaSet], 1)
		}
		for ordinal := w.FirstOrdinal + w.Active(); c.stateful != nil && ordinal < w.FirstOrdinal+w.Desired; ordinal++ {
			for i, template := range c.stateful.VolumeClaimTemplates {
				if _, exists := b.claims.get(ref{w.Namespace, c.claimName(template.Name, strconv.Itoa(ordinal))}); !exists {
					addClaim(w.Namespace, &c.stateful.VolumeClaimTemplates[i])
				}
			}
		}
	}
	return added
}
