package inject

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var injectors = []*injector{istio, linkerd, vault, dapr, consul}

const (
	istioInject = "sidecar.istio.io/inject"
	istioNative = "sidecar.istio.io/nativeSidecar"
)

var istio = &injector{
	name: "Istio", domain: "istio.io", containers: []string{"istio-proxy", "istio-init", "istio-validation"},
	switches: []string{istioInject}, layout: []string{istioNative},
	sizeKeys: size{
		"sidecar.istio.io/proxyCPU", "sidecar.istio.io/proxyMemory", "sidecar.istio.io/proxyCPULimit", "sidecar.istio.io/proxyMemoryLimit",
	},
	defaultSize: size{"100m", "128Mi", "2", "1Gi"}, sizedWhole: true,
	answer: func(r request) answer {
		namespace := r.ofNamespace.Labels
		own := answerOf(cmp.Or(r.labels[istioInject], r.annotations[istioInject]))
		switch {
		case r.hostNetwork || inSystemNamespace(r) || own == declined || namespace["istio-injection"] == "disabled":
			return declined
		case namespace["istio-injection"] == "enabled" || namespace["istio.io/rev"] != "" || r.labels["istio.io/rev"] != "":
			return wanted
		case namespace != nil:
			// Its webhooks select by label, so an annotation alone does not reach them.
			return answerOf(r.labels[istioInject])
		}
		return own
	},
	defaults: func(c *Cluster, r request) []container {
		const firstNative = 33
		native := answerOf(r.annotations[istioNative])
		if native == wanted || native == silent && c.KubeletMinor >= firstNative {
			return []container{c.networkInit("istio-init", firstInit, "istio-cni"), nativeSidecar("istio-proxy", firstInit)}
		}
		return []container{c.networkInit("istio-init", lastInit, "istio-cni"), standIn("istio-proxy", regular)}
	},
}

const (
	linkerdInject = "linkerd.io/inject"
	linkerdNative = "config.alpha.linkerd.io/proxy-enable-native-sidecar"
)

var linkerd = &injector{
	name: "Linkerd", domain: "linkerd.io", containers: []string{"linkerd-proxy", "linkerd-init", "linkerd-network-validator"},
	switches: []string{linkerdInject}, layout: []string{linkerdNative}, inherits: true,
	sizeKeys: size{
		"config.linkerd.io/proxy-cpu-request", "config.linkerd.io/proxy-memory-request",
		"config.linkerd.io/proxy-cpu-limit", "config.linkerd.io/proxy-memory-limit",
	},
	answer: func(r request) answer {
		switch value := cmp.Or(r.annotations[linkerdInject], r.ofNamespace.Annotations[linkerdInject]); {
		case r.hostNetwork || r.withoutToken:
			return declined
		case value == "ingress":
			return wanted
		default:
			return answerOf(value)
		}
	},
	defaults: func(c *Cluster, r request) []container {
		proxy := nativeSidecar("linkerd-proxy", firstInit)
		if answerOf(cmp.Or(r.annotations[linkerdNative], r.ofNamespace.Annotations[linkerdNative])) == declined {
			proxy = standIn("linkerd-proxy", regular)
		}
		return []container{c.networkInit("linkerd-init", firstInit, "linkerd-cni"), proxy}
	},
}

const (
	vaultInject   = "vault.hashicorp.com/agent-inject"
	vaultInit     = "vault.hashicorp.com/agent-pre-populate"
	vaultInitOnly = "vault.hashicorp.com/agent-pre-populate-only"
)

var vault = &injector{
	name: "Vault", domain: "vault.hashicorp.com", containers: []string{"vault-agent", "vault-agent-init"},
	switches: []string{vaultInject}, layout: []string{vaultInit, vaultInitOnly},
	sizeKeys: size{
		"vault.hashicorp.com/agent-requests-cpu", "vault.hashicorp.com/agent-requests-mem",
		"vault.hashicorp.com/agent-limits-cpu", "vault.hashicorp.com/agent-limits-mem",
	},
	defaultSize: size{"250m", "64Mi", "500m", "128Mi"},
	answer: func(r request) answer {
		if inSystemNamespace(r) {
			return declined
		}
		return answerOf(r.annotations[vaultInject])
	},
	defaults: func(_ *Cluster, r request) (containers []container) {
		if answerOf(r.annotations[vaultInit]) != declined {
			containers = append(containers, standIn("vault-agent-init", lastInit))
		}
		if answerOf(r.annotations[vaultInitOnly]) != wanted {
			containers = append(containers, standIn("vault-agent", regular))
		}
		return containers
	},
}

const (
	daprInject = "dapr.io/enabled"
	daprNative = "dapr.io/enable-native-sidecar"
)

var dapr = &injector{
	name: "Dapr", domain: "dapr.io", containers: []string{"daprd"},
	switches: []string{daprInject}, layout: []string{daprNative},
	sizeKeys: size{
		"dapr.io/sidecar-cpu-request", "dapr.io/sidecar-memory-request", "dapr.io/sidecar-cpu-limit", "dapr.io/sidecar-memory-limit",
	},
	answer: func(r request) answer { return answerOf(r.annotations[daprInject]) },
	defaults: func(_ *Cluster, r request) []container {
		if answerOf(r.annotations[daprNative]) == wanted {
			return []container{nativeSidecar("daprd", lastInit)}
		}
		return []container{standIn("daprd", regular)}
	},
}

const consulInject = "consul.hashicorp.com/connect-inject"

var consul = &injector{
	name: "Consul", domain: "consul.hashicorp.com", containers: []string{"consul-dataplane", "consul-connect-inject-init"},
	switches: []string{consulInject},
	answer:   func(r request) answer { return answerOf(r.annotations[consulInject]) },
}

func inSystemNamespace(r request) bool {
	return r.namespace == metav1.NamespaceSystem || r.namespace == metav1.NamespacePublic
}

// standIn is a container that no pod shows.
func standIn(name string, at position) container {
	return container{Container: corev1.Container{Name: name, Image: name}, position: at, unjudged: true}
}

func nativeSidecar(name string, at position) container {
	sidecar := standIn(name, at)
	sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	return sidecar
}

// networkInit is the container that sends a pod's traffic through its proxy. It needs
// capabilities that Pod Security forbids, unless the mesh's CNI plugin does that work.
func (c *Cluster) networkInit(name string, at position, plugin string) container {
	init := standIn(name, at)
	if c.DaemonSets != nil && !slices.ContainsFunc(c.DaemonSets, func(set string) bool { return strings.Contains(set, plugin) }) {
		init.SecurityContext = &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"NET_ADMIN", "NET_RAW"}}}
		init.unjudged = false
	}
	return init
}
