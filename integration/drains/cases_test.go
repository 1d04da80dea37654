//go:build integration

package drains

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/berth-scheduler/berth/integration/rig"
)

// ownLabel keeps each case's pods on its own nodes, so that all the cases can share a control plane.
const ownLabel = "case"

// drainCase is a few nodes to drain in turn, in a namespace and among nodes of its own.
//
// How it ends depends on no race, so the real outcome has to match exactly. For that, only one workload competes for room,
// and a budget covers several workloads only where every replacement fits.
type drainCase struct {
	namespace string
	nodes     []rig.Node
	drained   []string
	force     bool
	manifests []string
	// desired has each workload's count of replicas, by name.
	desired map[string]int
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func drawCase(seed uint64) *drainCase {
	random := rand.New(rand.NewPCG(seed, 0))
	c := &drainCase{namespace: fmt.Sprint("d", seed), desired: map[string]int{}}
	nodes := pick(random, 3, 4, 4, 5)
	for i := range nodes {
		name := fmt.Sprintf("%s-n%d", c.namespace, i)
		c.nodes = append(c.nodes, rig.Node{Name: name, CPU: "2", Memory: "4Gi", Labels: map[string]string{ownLabel: c.namespace}})
	}
	for _, i := range random.Perm(nodes)[:min(nodes-1, pick(random, 2, 2, 3))] {
		c.drained = append(c.drained, c.nodes[i].Name)
	}
	sharesBudget := random.IntN(4) == 0
	for i, name := range []string{"web", "api"} {
		kind, replicas, rules := pick(random, "Deployment", "Deployment", "StatefulSet"), pick(random, 1, 2, 3, 3, 4), ""
		cpu := "0"
		switch {
		case i > 0 || sharesBudget:
		case random.IntN(2) == 0:
			cpu, replicas = "1", nodes+random.IntN(2)
		default:
			replicas = min(replicas, nodes)
			rules = ", affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
				"[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}"
		}
		c.desired[name] = replicas
		c.add("apps/v1", kind, name, "{replicas: %d, selector: {matchLabels: {app: %s}}, template: %s}", replicas, name, c.pod(name, cpu, rules))
		if !sharesBudget && random.IntN(4) > 0 || random.IntN(8) == 0 {
			c.addBudget(name, "{matchLabels: {app: "+name+"}}", pick(random, limits...))
		}
	}
	if sharesBudget {
		c.addBudget("all", "{}", pick(random, limits...))
	}
	switch random.IntN(8) {
	case 0, 1:
		c.add("apps/v1", "DaemonSet", "agent", "{selector: {matchLabels: {app: agent}}, template: %s}", c.pod("agent", "0", ""))
	case 2:
		// A Job's next pod comes only after a back-off, so its budget is one that lets none go.
		c.add("batch/v1", "Job", "job", "{template: %s}", c.pod("job", "0", ", restartPolicy: Never"))
		c.addBudget("job", "{matchLabels: {app: job}}", pick(random, "maxUnavailable: 1", "minAvailable: 1", "minAvailable: 0%"))
	case 3, 4:
		c.force, c.desired["bare"] = !sharesBudget && random.IntN(2) == 0, 1
		c.add("v1", "Pod", "bare", "{nodeName: %s, containers: [{name: app, image: app}]}", pick(random, c.drained...))
	}
	return c
}

var limits = []string{
	"maxUnavailable: 1", "maxUnavailable: 1", "maxUnavailable: 2", "maxUnavailable: 10%", "maxUnavailable: 0",
	"minAvailable: 1", "minAvailable: 2", "minAvailable: 50%", "minAvailable: 70%",
}

func (c *drainCase) add(apiVersion, kind, name, spec string, args ...any) {
	c.manifests = append(c.manifests, fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: %s}\nspec: %s\n",
		apiVersion, kind, name, c.namespace, fmt.Sprintf(spec, args...)))
}

func (c *drainCase) addBudget(name, selector, limit string) {
	c.add("policy/v1", "PodDisruptionBudget", name, "{selector: %s, %s}", selector, limit)
}

func (c *drainCase) pod(app, cpu, more string) string {
	return fmt.Sprintf("{metadata: {labels: {app: %s}}, spec: {nodeSelector: {%s: %s}, volumes: [{name: tmp, emptyDir: {}}], "+
		"containers: [{name: app, image: app, resources: {requests: {cpu: %q}}}]%s}}", app, ownLabel, c.namespace, cpu, more)
}

func (c *drainCase) text() string { return strings.Join(c.manifests, "---\n") }
