//go:build integration

package histories

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth-scheduler/berth/integration/rig"
)

// common is in every history's dump. Its namespace holds what any cluster has some of, since
// berth takes an object to be missing only if a dump shows others of its kind.
const common = `---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: lowest}, value: -1000}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: low}, value: -5}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: patient}, value: 200, preemptionPolicy: Never}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: ` + driver + `, volumeBindingMode: WaitForFirstConsumer,
  metadata: {name: zonal, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: ` + driver + `, metadata: {name: shared}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: ` + probeNamespace + `}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: backups, namespace: kube-system},
  spec: {storageClassName: shared, accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: gpu-driver, namespace: kube-system}, spec: {selector: {matchLabels: {app: gpu-driver}},
  template: {metadata: {labels: {app: gpu-driver}}, spec: {nodeSelector: {gpu: "yes"}, containers: [{name: app, image: example.com/driver:1}]}}}}
`

// cluster is a control plane that plays many histories at once.
type cluster struct {
	*rig.Kubernetes
	mirror *mirror
	probes int
}

func startCluster(t *testing.T, histories []*history) *cluster {
	injectors := serveInjectors(t)
	k, err := rig.StartKubernetesWith(rig.Parts{Controllers: true, Scheduler: true, ControllerFlags: []string{
		"--horizontal-pod-autoscaler-sync-period=3s", "--pvclaimbinder-sync-period=2s",
		// These would only cost time.
		"--controllers=-garbage-collector-controller,-ttl-controller,-endpoints-controller,-endpointslice-controller,-persistentvolume-attach-detach-controller",
	}})
	check(t, err)
	t.Cleanup(func() { check(t, k.Stop()) })
	k.Kubectl(t, "create", "--validate=false", "--filename", rig.WriteFile(t, "common.yaml", common+injectors))
	c := &cluster{Kubernetes: k, mirror: startMirror(t, k.Client)}
	version, err := k.Client.Discovery().ServerVersion()
	check(t, err)
	script := &nodeScript{client: k.Client, mirror: c.mirror, zones: map[string]string{}, started: map[types.UID]bool{}}
	for _, h := range histories {
		for _, node := range h.nodes {
			object := node.Object()
			object.Status.NodeInfo.KubeletVersion = version.GitVersion
			_, err := k.Client.CoreV1().Nodes().Create(t.Context(), object, metav1.CreateOptions{})
			check(t, err)
			script.zones[node.Name] = node.Labels[corev1.LabelTopologyZone]
		}
	}
	inBackground(t, func(ctx context.Context) { wait.UntilWithContext(ctx, script.step, 100*time.Millisecond) })
	return c
}

// record plays the histories of some seeds on a new control plane.
func record(t *testing.T, seeds []uint64) []recording {
	var histories []*history
	for _, seed := range seeds {
		histories = append(histories, drawHistory(seed))
	}
	c := startCluster(t, histories)
	c.apply(t, histories, func(h *history) file { return h.first })
	c.settle(t, histories)
	for _, h := range histories {
		check(t, h.editByHand(t.Context(), c.Client))
	}
	unsettledBefore := c.settle(t, histories)
	before, statesBefore := c.dump(t), c.mirror.read()
	c.apply(t, histories, func(h *history) file { return h.last })
	unsettledAfter := c.settle(t, histories)
	after, states := c.dump(t), c.mirror.read()

	var recordings []recording
	for _, h := range histories {
		manifests := slices.Concat(h.last.admission(), h.last.application())
		r := recording{Seed: h.seed, Story: h.story, File: textOf(manifests), Before: statesBefore[h.namespace], After: states[h.namespace]}
		for _, object := range slices.Concat(before[""], before[metav1.NamespaceSystem], before[h.namespace]) {
			r.Dump = append(r.Dump, object.text)
		}
		for _, m := range manifests {
			applied := func(o dumped) bool {
				return o.kind == m.kind && o.Name == m.name && o.Annotations[stepAnnotation] == h.last.step
			}
			if !slices.ContainsFunc(after[h.namespace], applied) {
				r.Refused = append(r.Refused, m.kind+"/"+m.name)
			}
		}
		if err := cmp.Or(unsettledBefore[h.namespace], unsettledAfter[h.namespace]); err != nil {
			r.Unsettled = err.Error()
		}
		recordings = append(recordings, r)
	}
	return recordings
}

// apply gives kubectl each history's file. It pauses after the namespaces, quotas and limit ranges, since
// whether those hold for the very next object is a race inside the API server.
func (c *cluster) apply(t *testing.T, histories []*history, fileOf func(*history) file) {
	applyPart := func(part func(file) []manifest) {
		texts := map[bool]string{}
		for _, h := range histories {
			texts[h.serverSide] += textOf(part(fileOf(h)))
		}
		for serverSide, text := range texts {
			// With its OpenAPI documents, which say the same as its built-in types, kubectl takes ten times as long.
			c.ApplyWhatItCan(t, "--validate=false", "--openapi-patch=false", fmt.Sprint("--server-side=", serverSide), "--filename", rig.WriteFile(t, "file.yaml", text))
		}
	}
	applyPart(file.admission)
	rig.Eventually(t, "the probes' namespace", func() error { return c.mirror.read()[probeNamespace].admissionLags() })
	c.probe(t)
	c.awaitQuotas(t, histories)
	applyPart(file.application)
}

// awaitQuotas waits until each quota's status is right. The quota controller counts a new or changed quota once, from its
// caches, and misses an object that is being created just then. It would take five minutes to count again.
func (c *cluster) awaitQuotas(t *testing.T, histories []*history) {
	laggedBefore := map[string]bool{}
	rig.Eventually(t, "the quotas to take effect", func() error {
		states := c.mirror.read()
		var lags []error
		for _, h := range histories {
			err := states[h.namespace].admissionLags()
			if err != nil {
				lags = append(lags, fmt.Errorf("%s: %w", h.namespace, err))
			}
			if err != nil && laggedBefore[h.namespace] {
				c.recountQuotas(t, states[h.namespace])
			}
			laggedBefore[h.namespace] = err != nil
		}
		if lags != nil {
			c.probe(t)
		}
		return errors.Join(lags...)
	})
}

var dumpedKinds = map[string][]string{
	"/api/v1": {
		"namespaces", "nodes", "pods", "resourcequotas", "limitranges", "persistentvolumeclaims", "persistentvolumes", "serviceaccounts", "configmaps", "events",
	},
	"/apis/apps/v1":                         {"deployments", "replicasets", "statefulsets", "daemonsets", "controllerrevisions"},
	"/apis/batch/v1":                        {"jobs"},
	"/apis/autoscaling/v2":                  {"horizontalpodautoscalers"},
	"/apis/policy/v1":                       {"poddisruptionbudgets"},
	"/apis/scheduling.k8s.io/v1":            {"priorityclasses"},
	"/apis/storage.k8s.io/v1":               {"storageclasses"},
	"/apis/admissionregistration.k8s.io/v1": {"mutatingwebhookconfigurations"},
}

type dumped struct {
	metav1.ObjectMeta `json:"metadata"`
	kind              string
	text              json.RawMessage
}

// dump lists what kubectl get --show-managed-fields would, by the namespace that each object belongs with.
func (c *cluster) dump(t *testing.T) map[string][]dumped {
	objects := map[string][]dumped{}
	for group, resources := range dumpedKinds {
		for _, resource := range resources {
			request := c.Client.Discovery().RESTClient().Get().AbsPath(group, resource).SetHeader("Accept", "application/json")
			if resource == "events" {
				request.Param("fieldSelector", "type=Warning")
			}
			text, err := request.DoRaw(t.Context())
			check(t, err)
			var list struct {
				APIVersion, Kind string
				Items            []json.RawMessage
			}
			check(t, json.Unmarshal(text, &list))
			for _, item := range list.Items {
				o := dumped{kind: strings.TrimSuffix(list.Kind, "List")}
				check(t, json.Unmarshal(item, &o))
				o.text = fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,%s`, list.APIVersion, o.kind, item[1:])
				home := cmp.Or(o.Namespace, o.Labels[ownLabel], o.Labels[corev1.LabelMetadataName])
				objects[home] = append(objects[home], o)
			}
		}
	}
	return objects
}
