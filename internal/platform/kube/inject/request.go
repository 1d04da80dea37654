package inject

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Webhook is one hook that is called when a pod is created.
type Webhook struct {
	Namespaces, Pods model.Term
	// New is set if the files add it, so that no existing pod has passed through it.
	New bool
}

// selective reports whether the hook takes only what is labelled for it, as injectors do.
func (w *Webhook) selective() bool {
	return !w.Namespaces.MatchesLabels(nil) || !w.Pods.MatchesLabels(nil)
}

// request is what an injector sees of a pod that is being created.
type request struct {
	namespace           string
	labels, annotations map[string]string
	ofNamespace         Namespace
	// withoutToken is set if the pod mounts no token of its service account.
	withoutToken bool
	runtimeClass string
	// webhooks are those that select it.
	webhooks []*Webhook
	// on and off are its switches for injectors that berth does not know.
	on, off []string
	treatment
}

// treatment is equal for pods that injectors which berth does not know are likely to treat alike.
type treatment struct {
	// selection stands for the webhooks and the switches.
	selection   string
	hostNetwork bool
}

// requestOf describes a pod that is created after the deploy, or one that was created before it.
func (c *Cluster) requestOf(pod *corev1.Pod, before bool) request {
	token := pod.Spec.AutomountServiceAccountToken
	r := request{
		namespace: pod.Namespace, labels: pod.Labels, annotations: pod.Annotations, ofNamespace: c.Namespaces[pod.Namespace],
		withoutToken: token != nil && !*token, runtimeClass: runtimeClassOf(pod),
	}
	if previous, found := c.NamespacesBefore[pod.Namespace]; found && before {
		r.ofNamespace = previous
	}
	var positions []int
	for i := range c.Webhooks {
		hook := &c.Webhooks[i]
		inScope := r.ofNamespace.Labels == nil || hook.Namespaces.MatchesLabels(r.ofNamespace.Labels)
		if inScope && hook.Pods.MatchesLabels(pod.Labels) && (!hook.New || !before) {
			r.webhooks = append(r.webhooks, hook)
			positions = append(positions, i)
		}
	}
	for _, metadata := range []map[string]string{pod.Labels, pod.Annotations} {
		for key, value := range metadata {
			switch {
			case !isSwitch(key, value) || knownDomain(key):
			case switchValues[value]:
				r.on = append(r.on, key)
			default:
				r.off = append(r.off, key)
			}
		}
	}
	slices.Sort(r.on)
	slices.Sort(r.off)
	r.hostNetwork = pod.Spec.HostNetwork
	if len(positions)+len(r.on)+len(r.off) > 0 {
		r.selection = fmt.Sprint(positions, r.on, r.off)
	}
	return r
}

func runtimeClassOf(pod *corev1.Pod) string { return ptr.Deref(pod.Spec.RuntimeClassName, "") }

// switchValues says which values turn injection on, and which off.
var switchValues = map[string]bool{"true": true, "enabled": true, "yes": true, "false": false, "disabled": false, "no": false}

// isSwitch recognises labels and annotations such as mesh.example/inject: "false".
func isSwitch(key, value string) bool {
	if _, isValue := switchValues[value]; !isValue {
		return false
	}
	name := key[strings.LastIndex(key, "/")+1:]
	return strings.Contains(name, "inject") || name == "sidecar"
}

// Reads reports whether an annotation of a pod or a namespace bears on injection. None that does holds free text.
func Reads(key, value string) bool {
	if key == limitRangerKey {
		return strings.HasPrefix(value, limitRangerPrefix)
	}
	return isSwitch(key, value) || slices.ContainsFunc(injectors, func(i *injector) bool { return i.reads(key, value) })
}

// optsOut reports whether a pod declines what was added to an earlier one.
func (r request) optsOut(previous request) bool {
	if lacksAny(r.on, previous.on) || lacksAny(previous.off, r.off) {
		return true
	}
	// Of several webhooks, berth assumes that the one that injects is a selective one.
	stillSelected := slices.ContainsFunc(r.webhooks, func(w *Webhook) bool {
		return w.selective() && slices.Contains(previous.webhooks, w)
	})
	return lacksAny(r.webhooks, previous.webhooks) && !stillSelected
}

func lacksAny[T comparable](list, wanted []T) bool {
	return slices.ContainsFunc(wanted, func(item T) bool { return !slices.Contains(list, item) })
}

// optsIn reports whether the pod or its namespace is labelled for some injector.
func (r request) optsIn() bool {
	return len(r.on) > 0 || slices.ContainsFunc(r.webhooks, (*Webhook).selective)
}
