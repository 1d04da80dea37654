package kube

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/text/shell"
)

// MoveCommand returns the shell command of one step of a rebalance. It starts only when the workload is ready, and ends when it is again.
func (*Platform) MoveCommand(m model.Move) string {
	w := m.Workload
	kubectl := func(words ...string) string {
		return shell.CommandLine(slices.Concat([]string{"kubectl", "--namespace=" + w.Namespace}, words)...)
	}
	const timeout = "--timeout=10m"
	owner := strings.ToLower(w.Kind) + "/" + w.Name
	ready := kubectl("wait", owner, fmt.Sprint("--for=jsonpath={.status.readyReplicas}=", m.Replicas), timeout)
	if w.Kind == object.Deployment {
		ready = kubectl("rollout", "status", owner, timeout)
	}
	before, during := []string{ready}, []string{kubectl("rollout", "restart", owner)}
	if m.Evict != "" {
		during = []string{
			evictCommand(w.Namespace, m.Evict),
			// A StatefulSet's next pod has the same name, on another node.
			kubectl("wait", "pods", "--field-selector=metadata.name="+m.Evict+",spec.nodeName="+m.From, "--for=delete", timeout),
		}
	}
	if w.Kind == object.StatefulSet {
		during = append(during,
			kubectl("wait", "pod/"+m.Evict, "--for=create", timeout), kubectl("wait", "pod/"+m.Evict, "--for=condition=Ready", timeout))
	} else {
		during = append(during, ready)
	}
	if m.Budget != "" {
		before = append(before, kubectl("wait", "pdb/"+m.Budget, "--for=condition=DisruptionAllowed", timeout))
	}
	if len(m.Cordons) == 0 {
		return shell.AllOf(slices.Concat(before, during)...)
	}
	onNodes := func(words ...string) string {
		return shell.CommandLine(slices.Concat([]string{"kubectl"}, words, m.Cordons)...)
	}
	// Someone may have cordoned one since berth looked, and that cordon is not this command's to undo.
	before = append(before, "! "+onNodes("get", "nodes")+" | grep SchedulingDisabled")
	return shell.AllOf(slices.Concat(before, []string{shell.OnExit(onNodes("uncordon")), onNodes("cordon")}, during)...)
}

// evictCommand posts to the Eviction API, which keeps to the budgets. kubectl has no verb that does so for one pod.
func evictCommand(namespace, pod string) string {
	// Its only error is for invalid UTF-8, which it replaces.
	name, _ := jsontext.AppendQuote(nil, pod)
	body := fmt.Sprintf(`{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":%s}}`, name)
	path := "/api/v1/namespaces/" + url.PathEscape(namespace) + "/pods/" + url.PathEscape(pod) + "/eviction"
	return shell.CommandLine("echo", body) + " | " + shell.CommandLine("kubectl", "create", "--raw", path, "-f", "-")
}
