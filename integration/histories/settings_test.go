//go:build integration

package histories

import (
	"math/rand/v2"
	"slices"
)

const (
	deployment  = "Deployment"
	statefulSet = "StatefulSet"
	daemonSet   = "DaemonSet"
	job         = "Job"
	barePod     = "Pod"
)

// setting is one thing that a file can say in several ways. Its values are pieces of YAML, and "" leaves it out.
type setting struct {
	name string
	// kinds are those that have it. With none, all do.
	kinds []string
	// A first file has the usual value, except one time in oneIn.
	usual  string
	oneIn  int
	others []string
	// weight is how likely it is to be what the last file changes.
	weight int
}

var (
	replicas = &setting{name: "replicas", kinds: []string{deployment, statefulSet}, usual: "replicas: 2", oneIn: 2, weight: 12,
		others: []string{"", "", "replicas: 0", "replicas: 1", "replicas: 3", "replicas: 3", "replicas: 4", "replicas: 5"}}
	deploymentStrategy = &setting{name: "strategy", kinds: []string{deployment}, oneIn: 2, weight: 3, others: []string{
		"strategy: {type: Recreate}",
		"strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}",
		"strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}",
		"strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 50%, maxUnavailable: 50%}}",
	}}
	statefulSetStrategy = &setting{name: "strategy", kinds: []string{statefulSet}, oneIn: 5, weight: 2, others: []string{
		"updateStrategy: {type: OnDelete}", "updateStrategy: {type: RollingUpdate}", "updateStrategy: {rollingUpdate: {partition: 1}}",
	}}
	daemonSetStrategy = &setting{name: "strategy", kinds: []string{daemonSet}, oneIn: 2, weight: 3, others: []string{
		"updateStrategy: {type: OnDelete}",
		"updateStrategy: {rollingUpdate: {maxUnavailable: 2}}",
		"updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}",
	}}
	podManagement = &setting{name: "pod management", kinds: []string{statefulSet}, oneIn: 3, weight: 1, others: []string{"podManagementPolicy: Parallel"}}
	claimTemplate = &setting{name: "claim template", kinds: []string{statefulSet}, oneIn: 2, weight: 1, others: []string{
		"accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}",
		"accessModes: [ReadWriteOnce], resources: {requests: {storage: 4Gi}}, storageClassName: zonal",
		"accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: shared",
	}}
	jobSize = &setting{name: "size", kinds: []string{job}, oneIn: 2, weight: 20, others: []string{
		"parallelism: 2", "parallelism: 3", "parallelism: 2, completions: 4", "parallelism: 5, completions: 4",
	}}
	suspension = &setting{name: "suspension", kinds: []string{job}, oneIn: 4, weight: 12, others: []string{"suspend: true", "suspend: false"}}
	tier       = &setting{name: "selector", kinds: []string{deployment, statefulSet, daemonSet}, oneIn: 10, weight: 1, others: []string{"tier: front"}}

	image     = &setting{name: "image", usual: "image: example.com/app:1", oneIn: 4, weight: 20, others: []string{"image: example.com/app:2"}}
	command   = &setting{name: "command", oneIn: 6, weight: 2, others: []string{"command: [serve]", "args: [--verbose]"}}
	variables = &setting{name: "environment", oneIn: 4, weight: 5, others: []string{
		"env: [{name: MODE, value: live}]",
		"env: [{name: MODE, value: test}]",
		"envFrom: [{configMapRef: {name: settings}}]",
		"envFrom: [{configMapRef: {name: settings, optional: true}}]",
	}}
	resources = &setting{name: "resources", usual: "resources: {requests: {cpu: 500m, memory: 256Mi}}", oneIn: 2, weight: 12, others: []string{
		"",
		"resources: {requests: {cpu: 250m}}",
		"resources: {requests: {cpu: 1, memory: 512Mi}}",
		"resources: {requests: {cpu: 1500m, memory: 1Gi}}",
		"resources: {requests: {cpu: 100m, memory: 3Gi}}",
		"resources: {limits: {cpu: 750m, memory: 512Mi}}",
		"resources: {requests: {cpu: 250m, memory: 128Mi}, limits: {cpu: 1, memory: 1Gi}}",
	}}
	hostPort      = &setting{name: "host port", oneIn: 16, weight: 1, others: []string{"ports: [{containerPort: 80, hostPort: 8080}]"}}
	initContainer = &setting{name: "init container", oneIn: 8, weight: 2, others: []string{
		"resources: {requests: {cpu: 1, memory: 64Mi}}", "restartPolicy: Always, resources: {requests: {cpu: 250m, memory: 64Mi}}",
	}}
	security  = &setting{name: "security", oneIn: 3, weight: 2, others: []string{hardened, hardened, hardened, privileged}}
	nodeLabel = &setting{name: "node selector", oneIn: 8, weight: 3, others: []string{"disk: ssd", "topology.kubernetes.io/zone: a"}}
	tolerance = &setting{name: "toleration", oneIn: 5, weight: 2, others: []string{"tolerations: [{key: dedicated, operator: Exists}]"}}
	// In its values, NAME stands for the workload's name.
	spreading = &setting{name: "spreading", oneIn: 6, weight: 3, others: []string{
		"affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
			"[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: NAME}}}]}}",
		"topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, " +
			"whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: NAME}}}]",
	}}
	account  = &setting{name: "service account", oneIn: 8, weight: 2, others: []string{"serviceAccountName: runner"}}
	priority = &setting{name: "priority", oneIn: 4, weight: 3, others: []string{
		"priorityClassName: low", "priorityClassName: low", "priorityClassName: high", "priorityClassName: high", "priorityClassName: high",
		"priorityClassName: patient", "priorityClassName: absent",
	}}
	volume = &setting{name: "volume", oneIn: 5, weight: 3, others: []string{
		"persistentVolumeClaim: {claimName: files}", "persistentVolumeClaim: {claimName: files}",
		"configMap: {name: settings}", "hostPath: {path: /var/log}", "emptyDir: {}",
	}}
	restart = &setting{name: "restart", oneIn: 10, weight: 3, others: []string{
		`kubectl.kubernetes.io/restartedAt: "1"`, `kubectl.kubernetes.io/restartedAt: "2"`,
	}}
	sidecarLabel      = &setting{name: "sidecar label", oneIn: 12, weight: 1, others: []string{istioSwitch + `: "false"`, meshSwitch + `: "false"`}}
	sidecarAnnotation = &setting{name: "sidecar annotation", oneIn: 10, weight: 2, others: []string{vaultSwitch + `: "true"`, istioCPU + ": 500m"}}

	workloadSettings = []*setting{
		replicas, deploymentStrategy, statefulSetStrategy, daemonSetStrategy, podManagement, claimTemplate, jobSize, suspension, tier,
		image, command, variables, resources, hostPort, initContainer, security, nodeLabel, tolerance, spreading, account, priority,
		volume, restart, sidecarLabel, sidecarAnnotation,
	}
)

// The values of security stand for settings of both the pod and its containers.
const (
	hardened   = "hardened"
	privileged = "privileged"
)

var (
	podSecurity = &setting{name: "Pod Security", oneIn: 7, weight: 2, others: []string{
		"pod-security.kubernetes.io/enforce: baseline", "pod-security.kubernetes.io/enforce: baseline", "pod-security.kubernetes.io/enforce: restricted",
	}}
	injection = &setting{name: "injection", oneIn: 4, weight: 2, others: []string{"istio-injection: enabled", "mesh: enabled"}}
	quota     = &setting{name: "quota", oneIn: 3, weight: 4, others: []string{
		"hard: {pods: 4}", "hard: {pods: 6}", "hard: {count/pods: 8}",
		"hard: {requests.cpu: 2}", "hard: {requests.cpu: 3}", "hard: {requests.cpu: 5, requests.memory: 4Gi}", "hard: {limits.memory: 4Gi}",
		"hard: {requests.storage: 6Gi}", "hard: {persistentvolumeclaims: 2}",
		"hard: {count/replicasets.apps: 2}", "hard: {count/controllerrevisions.apps: 2}", "hard: {count/deployments.apps: 1, count/configmaps: 1}",
	}}
	limitRange = &setting{name: "LimitRange", oneIn: 5, weight: 2, others: []string{
		"{type: Container, defaultRequest: {cpu: 200m, memory: 128Mi}}",
		"{type: Container, default: {cpu: 1, memory: 512Mi}, defaultRequest: {cpu: 250m}}",
		"{type: Container, max: {cpu: 2}, defaultRequest: {cpu: 100m}}",
		"{type: Container, min: {cpu: 200m}}",
		"{type: PersistentVolumeClaim, max: {storage: 3Gi}}",
	}}
	accountObject = &setting{name: "ServiceAccount", usual: "runner", oneIn: 4, weight: 1, others: []string{""}}
	configMap     = &setting{name: "ConfigMap", usual: "settings", oneIn: 4, weight: 1, others: []string{""}}
	claim         = &setting{name: "claim", usual: "accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}", oneIn: 2, weight: 1, others: []string{
		"",
		"accessModes: [ReadWriteMany], resources: {requests: {storage: 2Gi}}, storageClassName: shared",
		"accessModes: [ReadWriteMany], resources: {requests: {storage: 5Gi}}, storageClassName: shared",
		"accessModes: [ReadWriteOncePod], resources: {requests: {storage: 2Gi}}",
		"accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}, storageClassName: absent",
	}}
	autoscaler = &setting{name: "autoscaler", oneIn: 6, weight: 4, others: []string{
		"minReplicas: 3, maxReplicas: 6", "minReplicas: 5, maxReplicas: 8", "maxReplicas: 2",
	}}
	budget = &setting{name: "budget", oneIn: 4, weight: 1, others: []string{"minAvailable: 1", "maxUnavailable: 0", "minAvailable: 50%"}}

	namespaceSettings = []*setting{podSecurity, injection, quota, limitRange, accountObject, configMap, claim, autoscaler, budget}
)

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// values are what one file says of one workload, or of the namespace.
type values map[*setting]string

func settingsOf(kind string) []*setting {
	return slices.DeleteFunc(slices.Clone(workloadSettings), func(s *setting) bool { return s.kinds != nil && !slices.Contains(s.kinds, kind) })
}

func (d dice) values(settings []*setting) values {
	drawn := values{}
	for _, s := range settings {
		drawn[s] = s.usual
		if d.oneIn(s.oneIn) {
			drawn[s] = pick(d, s.others...)
		}
	}
	return drawn
}

// change gives one of the settings another value, and returns it.
func (d dice) change(v values, settings []*setting) *setting {
	var weighted []*setting
	for _, s := range settings {
		weighted = append(weighted, slices.Repeat([]*setting{s}, s.weight)...)
	}
	s := pick(d, weighted...)
	v[s] = pick(d, slices.DeleteFunc(append([]string{s.usual}, s.others...), func(value string) bool { return value == v[s] })...)
	return s
}
