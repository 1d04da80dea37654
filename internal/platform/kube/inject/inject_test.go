package inject_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
)

// podOf returns a pod of the namespace shop that has a container app, after those of the spec.
func podOf(t *testing.T, metadata, spec string) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{}
	if err := yaml.UnmarshalStrict(fmt.Appendf(nil, "{metadata: {%s}, spec: {%s}}", metadata, spec), pod); err != nil {
		t.Fatal(err)
	}
	pod.Namespace = cmp.Or(pod.Namespace, "shop")
	pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "app"})
	return pod
}

// describe lists each container with its CPU request and limit, then tolerations, selectors and notes.
func describe(pod *corev1.Pod, result inject.Result) string {
	var words []string
	for c := range admit.Containers(&pod.Spec) {
		word := c.Name
		if len(c.Resources.Requests)+len(c.Resources.Limits) > 0 {
			word += fmt.Sprintf("(%s/%s)", c.Resources.Requests.Cpu(), c.Resources.Limits.Cpu())
		}
		words = append(words, word)
	}
	for _, toleration := range pod.Spec.Tolerations {
		words = append(words, "tolerates:"+toleration.Key)
	}
	for key, value := range pod.Spec.NodeSelector {
		words = append(words, key+"="+value)
	}
	for _, n := range result.Notes {
		words = append(words, "note:"+n.ID)
	}
	return strings.Join(words, " ")
}

// existing is a workload's pod: its metadata, its template's spec and its own. The pod being created belongs to web.
type existing struct {
	workload, metadata, template, spec string
	created                            int64
}

func TestWhatANewPodGets(t *testing.T) {
	const (
		proxy      = "containers: [{name: proxy, resources: {requests: {cpu: 500m}}}]"
		istioProxy = "containers: [{name: istio-proxy, resources: {requests: {cpu: 10m}, limits: {cpu: 1}}}]"
		vaultAgent = "containers: [{name: vault-agent, resources: {requests: {cpu: 50m}, limits: {cpu: 1}}}]"
		vault      = `vault.hashicorp.com/agent-inject: "true"`
	)
	type labels = map[string]string
	meshed := labels{"mesh": "on"}
	onIstio := labels{"istio-injection": "enabled"}
	plain := labels{}
	is := func(key string, operator model.Operator, value string) model.Term {
		return model.Term{{Attribute: model.Label(key), Operator: operator, Values: []string{value}}}
	}
	mesh := []inject.Webhook{{}, {Namespaces: is("mesh", model.In, "on"), Pods: is("mesh", model.NotIn, "off")}}

	for name, c := range map[string]struct {
		namespace, before, annotations labels
		webhooks                       []inject.Webhook
		minor                          uint
		pods                           []existing
		metadata, spec, want           string
	}{
		"all that a sibling has": {
			pods: []existing{{workload: "web", spec: proxy + ", tolerations: [{key: spot}], nodeSelector: {pool: a}"}},
			want: "app proxy(500m/0) tolerates:spot pool=a",
		},
		"not what the file removes": {
			pods: []existing{{workload: "web", template: proxy + ", tolerations: [{key: a}], nodeSelector: {b: c}", spec: proxy +
				", tolerations: [{key: a, operator: Equal}], nodeSelector: {b: c}"}},
			want: "app",
		},
		"the file's selector wins": {
			pods: []existing{{workload: "web", spec: "nodeSelector: {pool: a}"}}, spec: "nodeSelector: {pool: b}", want: "app pool=b",
		},
		"not the built-in tolerations": {
			pods: []existing{{workload: "web", spec: "tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]"}},
			want: "app",
		},
		"not those of a RuntimeClass that it drops": {
			pods: []existing{{
				workload: "web", template: "runtimeClassName: gvisor", spec: "runtimeClassName: gvisor, nodeSelector: {sandbox: gvisor}",
			}}, want: "app",
		},
		"a native sidecar keeps its place": {
			pods: []existing{{
				workload: "web", template: "initContainers: [{name: own}]",
				spec: "initContainers: [{name: first}, {name: own}, {name: last}]",
			}},
			spec: "initContainers: [{name: own}]", want: "first own last app",
		},
		"what all its neighbours have": {
			pods: []existing{{workload: "a", spec: proxy + ", nodeSelector: {pool: a}"}, {workload: "b", spec: proxy}},
			want: "app proxy(500m/0)",
		},
		"not what one neighbour asked for": {
			pods: []existing{{workload: "a", metadata: `annotations: {a.example/inject: "true"}`, spec: proxy}}, want: "app",
		},
		"not another namespace's":       {pods: []existing{{workload: "a", metadata: "namespace: other", spec: proxy}}, want: "app"},
		"a bare sibling outranks peers": {pods: []existing{{workload: "web"}, {workload: "a", spec: proxy, created: 9}}, want: "app"},
		"unless it predates the mesh": {
			namespace: meshed, webhooks: mesh, pods: []existing{{workload: "web"}, {workload: "a", spec: proxy, created: 9}},
			want: "app proxy(500m/0)",
		},
		"opting out by a switch": {
			pods: []existing{{workload: "web", spec: proxy}}, metadata: `annotations: {mesh.example/inject: disabled}`, want: "app",
		},
		"opting out by the webhook's selector": {
			namespace: meshed, webhooks: mesh, pods: []existing{{workload: "web", spec: proxy}},
			metadata: `labels: {mesh: "off"}`, want: "app",
		},
		"the files take the namespace out": {
			before: meshed, namespace: plain, webhooks: mesh, pods: []existing{{workload: "web", spec: proxy}}, want: "app",
		},
		"the namespace has been taken out": {
			namespace: plain, webhooks: mesh[1:], pods: []existing{{workload: "web", spec: proxy}}, want: "app",
		},

		"Istio's defaults": {namespace: onIstio, want: "istio-init(100m/2) app istio-proxy(100m/2) note:sidecar-defaults"},
		"Istio, native": {
			namespace: onIstio, minor: 33, spec: "initContainers: [{name: own}]",
			want: "istio-init(100m/2) istio-proxy(100m/2) own app note:sidecar-defaults",
		},
		"Istio, a neighbour": {
			namespace: onIstio, pods: []existing{{workload: "web"}, {workload: "a", spec: istioProxy}}, want: "app istio-proxy(10m/1)",
		},
		"one annotation discards Istio's defaults": {
			namespace: onIstio, pods: []existing{{workload: "web", spec: istioProxy}},
			metadata: "annotations: {sidecar.istio.io/proxyCPULimit: '3'}", want: "app istio-proxy(0/3)",
		},
		"a neighbour's annotation is its own": {
			namespace: onIstio, pods: []existing{{
				workload: "a", metadata: "annotations: {sidecar.istio.io/proxyCPU: 10m}", spec: istioProxy,
			}}, want: "app istio-proxy(100m/2)",
		},
		"Istio, opting out": {
			namespace: onIstio, pods: []existing{{workload: "web", spec: istioProxy}},
			metadata: `labels: {sidecar.istio.io/inject: "false"}`, want: "app",
		},
		"Istio, the label is removed": {
			before: onIstio, namespace: plain, pods: []existing{{workload: "web", spec: istioProxy}}, want: "app",
		},
		"Istio, disabled": {
			namespace: labels{"istio-injection": "disabled"}, metadata: `labels: {sidecar.istio.io/inject: "true"}`, want: "app",
		},
		"Istio, hostNetwork":     {namespace: onIstio, spec: "hostNetwork: true", want: "app"},
		"Istio, in the manifest": {namespace: onIstio, spec: istioProxy, want: "istio-proxy(10m/1) app"},
		"Istio, with no webhook": {namespace: onIstio, webhooks: mesh[1:], want: "app"},
		"Linkerd, by the namespace": {
			annotations: labels{"linkerd.io/inject": "enabled", "config.linkerd.io/proxy-cpu-request": "50m"},
			want:        "linkerd-init(50m/0) linkerd-proxy(50m/0) app note:sidecar-defaults",
		},
		"Linkerd, the pod wins": {
			annotations: labels{"linkerd.io/inject": "enabled"}, metadata: "annotations: {linkerd.io/inject: disabled}", want: "app",
		},
		"Linkerd, no token": {
			metadata: "annotations: {linkerd.io/inject: enabled}", spec: "automountServiceAccountToken: false", want: "app",
		},
		"Vault, only before": {
			metadata: "annotations: {" + vault + `, vault.hashicorp.com/agent-pre-populate-only: "true"}`,
			want:     "vault-agent-init(250m/500m) app note:sidecar-defaults",
		},
		"Vault, one figure changes": {
			pods:     []existing{{workload: "web", metadata: "annotations: {" + vault + "}", spec: vaultAgent}},
			metadata: "annotations: {" + vault + ", vault.hashicorp.com/agent-requests-cpu: 80m}", want: "app vault-agent(80m/1)",
		},
		"Vault, no longer asked": {
			pods: []existing{{workload: "web", metadata: "annotations: {" + vault + "}", spec: vaultAgent}}, want: "app",
		},
		"Vault, only a neighbour": {
			pods: []existing{{workload: "a", metadata: "annotations: {" + vault + "}", spec: vaultAgent}}, want: "app",
		},
		"Vault, shown to be absent": {
			pods:     []existing{{workload: "web", metadata: "annotations: {" + vault + "}"}},
			metadata: "annotations: {" + vault + "}", want: "app",
		},
		"Dapr": {
			metadata: `annotations: {dapr.io/enabled: "true", dapr.io/sidecar-cpu-request: 300m}`,
			want:     "app daprd(300m/0) note:sidecar-defaults",
		},
		"Consul has no defaults": {
			metadata: `annotations: {consul.hashicorp.com/connect-inject: "true"}`, want: "app note:unknown-sidecar",
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := inject.Cluster{
				Namespaces: map[string]inject.Namespace{"shop": {Labels: c.namespace, Annotations: c.annotations}},
				Webhooks:   c.webhooks, ListsWebhooks: c.webhooks != nil, Minor: c.minor, KubeletMinor: c.minor,
			}
			if c.before != nil {
				cluster.NamespacesBefore = map[string]inject.Namespace{"shop": {Labels: c.before}}
			}
			var examples []inject.Example
			for _, pod := range c.pods {
				examples = append(examples, inject.Example{
					Workload: note.Subject{Name: pod.workload}, Created: pod.created,
					Pod: podOf(t, pod.metadata, pod.spec), Template: podOf(t, pod.metadata, pod.template),
				})
			}
			cluster.Learn(len(examples), func(i int) inject.Example { return examples[i] })
			pod := podOf(t, c.metadata, c.spec)
			if got := describe(pod, cluster.Inject(pod, note.Subject{Name: "web"})); got != c.want {
				t.Errorf("the pod is %q, want %q", got, c.want)
			}
		})
	}
}

func TestNoFreeTextIsRead(t *testing.T) {
	for key, value := range map[string]string{
		"vault.hashicorp.com/agent-inject-template-db": "password=hunter2",
		"sidecar.istio.io/proxyCPU":                    "hunter2", "a.example/inject": "hunter2",
	} {
		if inject.Reads(key, value) {
			t.Errorf("%s: %s would be saved in a snapshot", key, value)
		}
	}
}
