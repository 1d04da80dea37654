//go:build integration

package integration

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/integration/rig"
)

const (
	deployment  = "Deployment"
	statefulSet = "StatefulSet"
	daemonSet   = "DaemonSet"
)

// style is a way of rolling out.
type style struct{ kind, name string }

var styles = []style{
	{deployment, "numbers"}, {deployment, "percentages"}, {deployment, "surge only"}, {deployment, "Recreate"},
	{deployment, "scaled"}, {deployment, "replicas omitted"}, {deployment, "paused"}, {deployment, "surge only"},
	{statefulSet, "ordered"}, {statefulSet, "parallel"}, {statefulSet, "partition"}, {statefulSet, "OnDelete"},
	{daemonSet, "maxUnavailable"}, {daemonSet, "maxSurge"}, {daemonSet, "maxSurge"},
}

// What may stand in a rollout's way. With the first three, a node holds one pod.
const (
	antiAffinity = "anti-affinity"
	hostPort     = "host port"
	noRoom       = "room for one"
	outgrown     = "too big for one node"
	noSuchNode   = "selects no node"
	fewerNodes   = "selects one node"
	fullQuota    = "full quota"
	overQuota    = "over the quota"
	limitOnly    = "only a limit changes"
)

var obstacles = []string{antiAffinity, hostPort, noRoom, outgrown, noSuchNode, fewerNodes, fullQuota, overQuota, limitOnly}

// app is one version of a workload. Each has a namespace and three nodes to itself, all
// named after it, so that many can roll out at once without meeting.
type app struct {
	style
	name, obstacle string
	// strategy is a line of the spec.
	strategy             string
	replicas, partition  int
	omitReplicas, paused bool
	pod                  podVersion
}

// podVersion is all that differs between the templates of an app.
type podVersion struct{ image, cpu, memoryLimit, disk string }

func versionOf(pod *corev1.Pod) podVersion {
	c := pod.Spec.Containers[0]
	return podVersion{c.Image, c.Resources.Requests.Cpu().String(), c.Resources.Limits.Memory().String(), pod.Spec.NodeSelector["disk"]}
}

func randomApp(d dice, name string, s style, obstacle string) app {
	a := app{style: s, name: name, obstacle: obstacle, replicas: d.between(2, 5), pod: podVersion{image: "app:1", cpu: "100m", memoryLimit: "64Mi"}}
	if a.onePerNode() || obstacle == outgrown {
		a.replicas = pick(d, 2, 3, 3, 3)
	}
	if obstacle == noRoom {
		a.pod.cpu = "1200m"
	}
	if s.kind == daemonSet {
		a.replicas = 3
	}
	if s.name == "partition" {
		a.partition = d.between(1, a.replicas-1)
	}
	a.strategy = a.randomStrategy(d)
	return a
}

func (a app) onePerNode() bool { return slices.Contains(obstacles[:3], a.obstacle) }

func (a app) randomStrategy(d dice) string {
	field := "updateStrategy"
	if a.kind == deployment {
		field = "strategy"
	}
	rolling := func(surge, unavailable string) string {
		return fmt.Sprintf("%s: {rollingUpdate: {maxSurge: %s, maxUnavailable: %s}}", field, surge, unavailable)
	}
	switch a.style.name {
	case "Recreate", "OnDelete":
		return fmt.Sprintf("%s: {type: %s}", field, a.style.name)
	case "numbers", "scaled":
		return rolling(pick(d, "0", "1", "2"), pick(d, "1", "2"))
	case "percentages":
		return rolling(pick(d, "0%", "10%", "50%", "100%"), pick(d, "10%", "34%", "50%", "100%"))
	case "surge only", "maxSurge":
		return rolling(pick(d, "1", "2", "40%"), "0")
	case "maxUnavailable":
		return rolling("0", pick(d, "1", "2", "40%"))
	case "parallel":
		return "podManagementPolicy: Parallel"
	case "partition":
		return fmt.Sprintf("%s: {rollingUpdate: {partition: %d}}", field, a.partition)
	}
	return ""
}

// changed returns the version that meets the obstacle.
func (a app) changed(d dice) app {
	switch a.obstacle {
	case outgrown, overQuota:
		a.pod.cpu = "1500m"
	case noSuchNode:
		a.pod.disk = "tape"
	case fewerNodes:
		a.pod.disk = "ssd"
	case limitOnly:
		a.pod.memoryLimit = "128Mi"
	default:
		a.pod.image = "app:2"
	}
	a.omitReplicas, a.paused = a.style.name == "replicas omitted", a.style.name == "paused"
	if a.style.name == "scaled" || a.kind != daemonSet && !a.omitReplicas && d.oneIn(4) {
		// A Deployment grows its old set first. Where room is short, those pods would race the new ones for it.
		if contested := a.kind == deployment && (a.onePerNode() || a.obstacle == fullQuota); contested || d.oneIn(3) {
			a.replicas--
		} else {
			a.replicas += d.between(1, 2)
		}
	}
	return a
}

// retried returns what someone might apply on finding the rollout stuck.
func (a app) retried(d dice, original app) app {
	a.paused = false
	switch d.IntN(3) {
	case 0:
		a.pod = original.pod
	case 1:
		a.pod = original.pod
		fallthrough
	default:
		a.pod.image = "app:3"
	}
	return a
}

func (a app) nodes() []rig.Node {
	return []rig.Node{
		{Name: a.name + "-a", CPU: "2200m", Memory: "4Gi", Labels: map[string]string{"app": a.name, "disk": "ssd"}},
		{Name: a.name + "-b", CPU: "2200m", Memory: "4Gi", Labels: map[string]string{"app": a.name}},
		{Name: a.name + "-c", CPU: "1400m", Memory: "4Gi", Labels: map[string]string{"app": a.name}},
	}
}

// desired is how many pods the app should end with.
func (a app) desired() int {
	if a.kind == daemonSet {
		return map[string]int{"": 3, "ssd": 1, "tape": 0}[a.pod.disk]
	}
	return a.replicas
}

func (a app) surroundings() string {
	text := fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s}}\n", a.name)
	if hard := map[string]string{fullQuota: fmt.Sprint("pods: ", a.replicas), overQuota: "requests.cpu: 1"}[a.obstacle]; hard != "" {
		text += fmt.Sprintf("---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota, namespace: %s}, spec: {hard: {%s}}}\n", a.name, hard)
	}
	return text
}

const appManifest = `---
apiVersion: apps/v1
kind: $KIND
metadata: {name: $NAME, namespace: $NAME}
spec:
  $REPLICAS
  $STRATEGY
  $PAUSED
  selector: {matchLabels: {app: $NAME}}
  template:
    metadata: {labels: {app: $NAME}}
    spec:
      nodeSelector: {app: $NAME, $DISK}
      $AFFINITY
      containers:
        - name: app
          image: $IMAGE
          resources: {requests: {cpu: $CPU, memory: 32Mi}, limits: {memory: $LIMIT}}
          $PORTS
`

const apart = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
	"[{topologyKey: kubernetes.io/hostname, labelSelector: {matchExpressions: [{key: app, operator: Exists}]}}]}}"

func (a app) manifest() string {
	return strings.NewReplacer(
		"$KIND", a.kind, "$NAME", a.name, "$STRATEGY", a.strategy,
		"$IMAGE", a.pod.image, "$CPU", a.pod.cpu, "$LIMIT", a.pod.memoryLimit,
		"$REPLICAS", when(a.kind != daemonSet && !a.omitReplicas, fmt.Sprint("replicas: ", a.replicas)),
		"$PAUSED", when(a.paused, "paused: true"),
		"$DISK", when(a.pod.disk != "", "disk: "+a.pod.disk),
		"$AFFINITY", when(a.obstacle == antiAffinity, apart),
		"$PORTS", when(a.obstacle == hostPort, "ports: [{containerPort: 80, hostPort: 8080}]"),
	).Replace(appManifest)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func (a app) String() string {
	return fmt.Sprintf("%s (%s, %s, %d of %v, %s)", a.kind, a.style.name, a.obstacle, a.replicas, a.pod, cmp.Or(a.strategy, "default strategy"))
}
