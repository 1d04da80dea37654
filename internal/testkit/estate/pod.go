package estate

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

// Objects are written as text, with their keys in kubectl's order. Encoding API types would take several times as long.

const (
	zoneLabel = "topology.kubernetes.io/zone"
	hostLabel = "kubernetes.io/hostname"
	created   = "2026-01-05T09:00:00Z"
	probe     = `{"failureThreshold":3,"httpGet":{"path":"/healthz","port":"http","scheme":"HTTP"},` +
		`"periodSeconds":10,"successThreshold":1,"timeoutSeconds":1}`
)

func digest(text string, length int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])[:length]
}

// number turns text into a number below 2^28.
func number(text string) int64 {
	n, _ := strconv.ParseInt(digest(text, 7), 16, 64)
	return n
}

func uid(kind, namespace, name string) string {
	h := digest(kind+"/"+namespace+"/"+name, 32)
	return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
}

// join puts commas between the members that are not empty.
func join(members ...string) string {
	var kept []string
	for _, member := range members {
		if member != "" {
			kept = append(kept, member)
		}
	}
	return strings.Join(kept, ",")
}

func object(members ...string) string { return "{" + join(members...) + "}" }

// optional returns a member that is an object, or nothing if it would be empty.
func optional(key string, members ...string) string {
	if inside := join(members...); inside != "" {
		return `"` + key + `":{` + inside + "}"
	}
	return ""
}

func when(condition bool, member string) string {
	if condition {
		return member
	}
	return ""
}

// text returns a member whose value is a string, or nothing if that is empty.
func text(key, value string) string { return when(value != "", `"`+key+`":"`+value+`"`) }

// A header is what an object has besides its spec and status. Labels and annotations are JSON members.
type header struct {
	apiVersion, kind, namespace, name string
	labels, annotations               string
	ownerKind, ownerName              string
}

func (h header) with(members ...string) string {
	owner := ""
	if h.ownerName != "" {
		owner = fmt.Sprintf(`"ownerReferences":[{"apiVersion":"apps/v1","blockOwnerDeletion":true,"controller":true,`+
			`"kind":"%s","name":"%s","uid":"%s"}]`, h.ownerKind, h.ownerName, uid(h.ownerKind, h.namespace, h.ownerName))
	}
	metadata := optional("metadata", optional("annotations", h.annotations), text("creationTimestamp", created),
		optional("labels", h.labels), text("name", h.name), text("namespace", h.namespace), owner,
		text("resourceVersion", fmt.Sprint(number(h.kind+h.name))), text("uid", uid(h.kind, h.namespace, h.name)))
	return object(text("apiVersion", h.apiVersion), text("kind", h.kind), metadata, join(members...))
}

func selector(name string) string { return `{"matchLabels":{"app.kubernetes.io/name":"` + name + `"}}` }

func (w *workload) labels(more ...string) string {
	return join(text("app.kubernetes.io/name", w.name), join(more...), text("team", w.namespace))
}

func (w *workload) repository() string { return "registry.example.com/" + w.namespace + "/" + w.name }

func (w *workload) image(version int) string {
	return fmt.Sprintf("%s:1.%d.0", w.repository(), version)
}

func (w *workload) revision(version int) string { return digest(fmt.Sprint(w.name, "/", version), 10) }

func (w *workload) resources() string {
	return fmt.Sprintf(`{"limits":{"memory":"%dMi"},"requests":{"cpu":"%dm","memory":"%[1]dMi"}}`, w.mib, w.millicores)
}

func peerRule(s strength, name, key string) string {
	term := object(`"labelSelector":`+selector(name), text("topologyKey", key))
	switch s {
	case required:
		return `"requiredDuringSchedulingIgnoredDuringExecution":[` + term + `]`
	case preferred:
		return `"preferredDuringSchedulingIgnoredDuringExecution":[{"podAffinityTerm":` + term + `,"weight":100}]`
	case absent:
	}
	return ""
}

func (w *workload) spreadConstraints() string {
	if w.spread == absent {
		return ""
	}
	action := "ScheduleAnyway"
	if w.spread == required {
		action = "DoNotSchedule"
	}
	return fmt.Sprintf(`"topologySpreadConstraints":[{"labelSelector":%[1]s,"maxSkew":1,"topologyKey":"%s","whenUnsatisfiable":"%s"},`+
		`{"labelSelector":%[1]s,"maxSkew":1,"topologyKey":"%[4]s","whenUnsatisfiable":"ScheduleAnyway"}]`,
		selector(w.name), zoneLabel, action, hostLabel)
}

// podParts are what a pod has that its template lacks. Tolerations are list items, and the rest are JSON members.
type podParts struct {
	nodeAffinity, mounts, hostname, nodeName, priority, account, subdomain, tolerations, volumes string
}

func (w *workload) podSpec(version int, p podParts) string {
	container := fmt.Sprintf(`"env":[{"name":"DB_URL","value":"https://db.%[1]s.svc"},{"name":"CACHE_URL","value":"https://cache.%[1]s.svc"},`+
		`{"name":"OTEL_URL","value":"https://otel.%[1]s.svc"}],"image":"%s","imagePullPolicy":"IfNotPresent","livenessProbe":%[3]s,`+
		`"name":"app","ports":[{"containerPort":8080,"name":"http","protocol":"TCP"}],"readinessProbe":%[3]s,"resources":%s,`+
		`"terminationMessagePath":"/dev/termination-log","terminationMessagePolicy":"File"`, w.namespace, w.image(version), probe, w.resources())
	nearKey := hostLabel
	if w.near == required {
		nearKey = zoneLabel
	}
	tolerations := join(when(w.kind == "DaemonSet", `{"operator":"Exists"}`),
		when(w.taint != "", `{"effect":"NoSchedule","key":"dedicated","operator":"Equal","value":"`+w.taint+`"}`), p.tolerations)
	return object(
		optional("affinity", p.nodeAffinity, optional("podAffinity", when(w.friend != "", peerRule(w.near, w.friend, nearKey))),
			optional("podAntiAffinity", peerRule(w.apart, w.name, hostLabel))),
		`"containers":[`+object(container, p.mounts)+`],"dnsPolicy":"ClusterFirst"`,
		p.hostname, p.nodeName, optional("nodeSelector", text("dedicated", w.taint)), p.priority, text("priorityClassName", w.priority.name),
		`"restartPolicy":"Always","schedulerName":"default-scheduler","securityContext":{"runAsNonRoot":true}`,
		p.account, p.subdomain, `"terminationGracePeriodSeconds":30`,
		when(tolerations != "", `"tolerations":[`+tolerations+`]`), w.spreadConstraints(), p.volumes)
}

func (w *workload) template(version int, moreLabels ...string) string {
	return `"template":` + object(optional("metadata", optional("labels", w.labels(moreLabels...))), `"spec":`+w.podSpec(version, podParts{}))
}

func (w *workload) claim(i int) string { return fmt.Sprintf("data-%s-%d", w.name, i) }

// pod returns replica i, running.
func (w *workload) pod(i int) string {
	n, revision := w.nodes[i], w.revision(w.version)
	h := header{apiVersion: "v1", kind: "Pod", namespace: w.namespace, ownerKind: w.kind, ownerName: w.name}
	p := podParts{
		nodeName: text("nodeName", n.name),
		priority: fmt.Sprintf(`"preemptionPolicy":"PreemptLowerPriority","priority":%d`, w.priority.value),
		account:  text("serviceAccountName", "default"),
		tolerations: `{"effect":"NoExecute","key":"node.kubernetes.io/not-ready","operator":"Exists","tolerationSeconds":300},` +
			`{"effect":"NoExecute","key":"node.kubernetes.io/unreachable","operator":"Exists","tolerationSeconds":300}`,
	}
	disk := ""
	switch w.kind {
	case "Deployment":
		h.ownerKind, h.ownerName = "ReplicaSet", w.name+"-"+revision
		h.name = fmt.Sprintf("%s-%05x", h.ownerName, i)
		h.labels = w.labels(text("pod-template-hash", revision))
	case "DaemonSet":
		h.name = fmt.Sprintf("%s-%05x", w.name, i)
		h.labels = w.labels(text("controller-revision-hash", revision))
		p.tolerations = ""
		p.nodeAffinity = `"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[` +
			`{"matchFields":[{"key":"metadata.name","operator":"In","values":["` + n.name + `"]}]}]}}`
	case "StatefulSet":
		h.name = fmt.Sprintf("%s-%d", w.name, i)
		h.labels = w.labels(text("apps.kubernetes.io/pod-index", strconv.Itoa(i)), text("controller-revision-hash", w.name+"-"+revision),
			text("statefulset.kubernetes.io/pod-name", h.name))
		p.hostname, p.subdomain = text("hostname", h.name), text("subdomain", w.name)
		disk = `{"name":"data","persistentVolumeClaim":{"claimName":"` + w.claim(i) + `"}},`
	}
	token := "kube-api-access-" + digest(h.name, 5)
	p.mounts = `"volumeMounts":[{"mountPath":"/var/run/secrets/kubernetes.io/serviceaccount","name":"` + token + `","readOnly":true}]`
	p.volumes = `"volumes":[` + disk + `{"name":"` + token + `","projected":{"sources":[` +
		`{"serviceAccountToken":{"expirationSeconds":3607,"path":"token"}},` +
		`{"configMap":{"items":[{"key":"ca.crt","path":"ca.crt"}],"name":"kube-root-ca.crt"}}]}}]`
	return h.with(`"spec":`+w.podSpec(w.version, p), w.podStatus(h.name, n))
}

func (w *workload) podStatus(name string, n *node) string {
	var conditions []string
	for _, kind := range []string{"PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"} {
		conditions = append(conditions, `{"lastProbeTime":null,"lastTransitionTime":"`+created+`","status":"True","type":"`+kind+`"}`)
	}
	image := w.image(w.version)
	return fmt.Sprintf(`"status":{"conditions":[%s],"containerStatuses":[{"containerID":"containerd://%s","image":"%s",`+
		`"imageID":"%s@sha256:%s","lastState":{},"name":"app","ready":true,"resources":%s,"restartCount":0,"started":true,`+
		`"state":{"running":{"startedAt":"%[7]s"}}}],"hostIP":"%[8]s.1","phase":"Running","podIP":"%[8]s.%d",`+
		`"qosClass":"Burstable","startTime":"%[7]s"}`,
		join(conditions...), digest(name, 64), image, w.repository(), digest(image, 64), w.resources(), created, n.subnet, 2+number(name)%248)
}
