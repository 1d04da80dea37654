//go:build integration

package histories

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"
)

// edit is one request, as kubectl scale, set, patch, label, create or delete would send it. Its body is YAML.
type edit struct{ verb, path, body string }

func pathOf(kind, namespace string) string {
	group := "/api/v1"
	switch kind {
	case deployment, statefulSet, daemonSet, "ReplicaSet":
		group = "/apis/apps/v1"
	case job:
		group = "/apis/batch/v1"
	case "HorizontalPodAutoscaler":
		group = "/apis/autoscaling/v2"
	}
	return fmt.Sprintf("%s/namespaces/%s/%ss", group, namespace, strings.ToLower(kind))
}

func (h *history) drawEdit(d dice) edit {
	w := pick(d, h.first.workloads...)
	if choices := h.editsOf(d, w); !d.oneIn(3) {
		return pick(d, choices...)
	}
	create := func(m manifest) edit { return edit{http.MethodPost, pathOf(m.kind, h.namespace), m.text} }
	label := func(label string) edit {
		return edit{http.MethodPatch, "/api/v1/namespaces/" + h.namespace, fill("metadata: {labels: {%s}}", label)}
	}
	byHand := file{namespace: h.namespace, step: "by-hand"}
	node := "/api/v1/nodes/" + pick(d, h.nodes...).Name
	return pick(d,
		label(pick(d, podSecurity.others...)),
		label(pick(d, injection.others...)),
		create(byHand.manifest("v1", "ResourceQuota", "by-hand", "", fill("spec: {%s}", pick(d, quota.others...)))),
		create(byHand.manifest("v1", "ResourceQuota", "quota", "", fill("spec: {%s}", pick(d, quota.others...)))),
		create(byHand.manifest("v1", "LimitRange", "limits", "", fill("spec: {limits: [%s]}", pick(d, limitRange.others...)))),
		edit{http.MethodDelete, pathOf("ServiceAccount", h.namespace) + "/runner", ""},
		edit{http.MethodDelete, pathOf("ConfigMap", h.namespace) + "/settings", ""},
		// The node lifecycle controller, which is off, would add the cordon's taint.
		edit{http.MethodPatch, node, "spec: {unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]}"},
		edit{http.MethodPatch, node, "spec: {taints: [{key: dedicated, effect: NoSchedule}]}"},
	)
}

func (h *history) editsOf(d dice, w workload) []edit {
	path := pathOf(w.kind, h.namespace) + "/" + w.name
	spec := func(change string) edit { return edit{http.MethodPatch, path, fill("spec: {%s}", change)} }
	switch w.kind {
	case job:
		return []edit{spec("suspend: true"), spec("suspend: false"), spec("parallelism: 3")}
	case barePod:
		return []edit{spec("containers: [{name: app, image: example.com/app:hotfix}]"), {http.MethodDelete, path, ""}}
	}
	podSpec := func(change string) edit { return spec(fill("template: {spec: {%s}}", change)) }
	container := func(change string) edit { return podSpec(fill("containers: [{name: app, %s}]", change)) }
	edits := []edit{
		container("image: example.com/app:hotfix"),
		container("env: [{name: DEBUG, value: all}]"),
		container(pick(d, "resources: {requests: {cpu: 1}}", "resources: {requests: {memory: 2Gi}}", "resources: {limits: {cpu: 1, memory: 1Gi}}")),
		podSpec("containers: [{name: debug, image: example.com/debug:1, resources: {requests: {cpu: 250m, memory: 64Mi}}}]"),
		podSpec(fill("nodeSelector: {%s}", pick(d, nodeLabel.others...))),
		podSpec(pick(d, slices.Concat(tolerance.others, account.others, []string{"priorityClassName: high"})...)),
		spec(`template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: "3"}}}`),
	}
	if w.kind == daemonSet {
		return edits
	}
	scale := edit{http.MethodPatch, path + "/scale", fmt.Sprintf("spec: {replicas: %d}", pick(d, 0, 1, 3, 4, 5, 6))}
	autoscale := file{namespace: h.namespace, step: "by-hand"}.autoscaler(w, pick(d, autoscaler.others...))
	edits = append(edits, scale, scale, scale, edit{http.MethodPost, pathOf(autoscale.kind, h.namespace), autoscale.text})
	if w.kind == deployment {
		return append(edits, spec("paused: true"), spec("strategy: {type: Recreate, rollingUpdate: null}"))
	}
	return append(edits, spec("updateStrategy: {rollingUpdate: {partition: 1}}"), edit{http.MethodDelete, pathOf(barePod, h.namespace) + "/" + w.name + "-0", ""})
}

func (e edit) send(ctx context.Context, client kubernetes.Interface) error {
	request := client.Discovery().RESTClient().Verb(e.verb).AbsPath(e.path)
	if e.verb == http.MethodDelete {
		return request.Do(ctx).Error()
	}
	body, err := yaml.YAMLToJSON([]byte(e.body))
	if err != nil {
		return err
	}
	contentType := "application/json"
	if e.verb == http.MethodPatch {
		contentType = string(types.StrategicMergePatchType)
	}
	return request.SetHeader("Content-Type", contentType).Param("fieldManager", "by-hand").Body(body).Do(ctx).Error()
}

// editByHand goes on past an edit that the cluster turns down, as a person would.
func (h *history) editByHand(ctx context.Context, client kubernetes.Interface) error {
	for _, e := range h.edits {
		switch err := e.send(ctx, client); {
		case err == nil:
			h.tell("by hand: %s %s %s", e.verb, e.path, strings.TrimSpace(strings.TrimPrefix(e.body, "---")))
		case !apierrors.IsNotFound(err) && !apierrors.IsInvalid(err) && !apierrors.IsAlreadyExists(err) && !apierrors.IsForbidden(err):
			return fmt.Errorf("%s %s: %w", e.verb, e.path, err)
		}
	}
	return nil
}
