package estate

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
)

const (
	csiDriver = "ebs.csi.aws.com"
	diskSize  = `{"storage":"20Gi"}`
	diskModes = `"accessModes":["ReadWriteOnce"]`
	diskClass = `"storageClassName":"gp3","volumeMode":"Filesystem"`
	claimSpec = diskModes + `,"resources":{"requests":` + diskSize + `},` + diskClass
)

// WriteCluster writes the List that `kubectl get -A -o json` prints, but with an item to a line and no indentation.
// It holds only one item in memory at a time.
func (e *Estate) WriteCluster(to io.Writer) error {
	out := bufio.NewWriterSize(to, 1<<20)
	separator := `{"apiVersion":"v1","items":[` + "\n"
	add := func(item string) {
		fmt.Fprint(out, separator, item)
		separator = ",\n"
	}
	for _, n := range e.nodes {
		add(n.item())
	}
	for _, name := range e.namespaces() {
		h := header{apiVersion: "v1", kind: "Namespace", name: name, labels: text("kubernetes.io/metadata.name", name)}
		add(h.with(`"status":{"phase":"Active"}`))
	}
	for _, kind := range []func(*workload, func(string)){
		(*workload).addPods, (*workload).addController, (*workload).addReplicaSets, (*workload).addBudget,
		(*workload).addAutoscaler, (*workload).addClaims, (*workload).addVolumes,
	} {
		for _, w := range e.workloads {
			kind(w, add)
		}
	}
	add(header{apiVersion: "storage.k8s.io/v1", kind: "StorageClass", name: "gp3"}.with(
		text("provisioner", csiDriver), text("volumeBindingMode", "WaitForFirstConsumer")))
	if e.options.Priorities {
		for _, class := range append(slices.Clone(priorityClasses), nodeCritical) {
			add(header{apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", name: class.name}.with(fmt.Sprint(`"value":`, class.value)))
		}
	}
	fmt.Fprintln(out, "\n"+`],"kind":"List","metadata":{"resourceVersion":""}}`)
	return out.Flush()
}

func (e *Estate) namespaces() (names []string) {
	for _, w := range e.workloads {
		names = append(names, w.namespace)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (n *node) item() string {
	var conditions, images []string
	for _, kind := range []string{"MemoryPressure", "DiskPressure", "PIDPressure", "Ready"} {
		status := "False"
		if kind == "Ready" {
			status = "True"
		}
		conditions = append(conditions,
			object(text("lastHeartbeatTime", created), text("lastTransitionTime", created), text("status", status), text("type", kind)))
	}
	// The kubelet reports at most 50 images.
	held := slices.Compact(slices.Sorted(slices.Values(n.images)))
	for _, image := range held[:min(len(held), 50)] {
		images = append(images, fmt.Sprintf(`{"names":["%s"],"sizeBytes":%d}`, image, 40_000_000+number(image)))
	}
	h := header{apiVersion: "v1", kind: "Node", name: n.name, labels: join(
		text("dedicated", n.taint), text("eks.amazonaws.com/nodegroup", n.pool.name), text("kubernetes.io/arch", "amd64"),
		text(hostLabel, n.name), text("kubernetes.io/os", "linux"), text("node.kubernetes.io/instance-type", n.instanceType),
		text("topology.kubernetes.io/region", "eu-west-1"), text(zoneLabel, n.zone))}
	return h.with(`"spec":`+object(when(n.taint != "", `"taints":[{"effect":"NoSchedule","key":"dedicated","value":"`+n.taint+`"}]`)),
		fmt.Sprintf(`"status":{"allocatable":{"cpu":"%dm","ephemeral-storage":"90Gi","memory":"%dMi","pods":"%[3]d"},`+
			`"capacity":{"cpu":"%d","ephemeral-storage":"100Gi","memory":"%dGi","pods":"%[3]d"},"conditions":[%[6]s],"images":[%s],`+
			`"nodeInfo":{"architecture":"amd64","kubeletVersion":"v1.34.3","operatingSystem":"linux"}}`,
			n.millicores, n.mib, maxPods, n.cores, n.gib, join(conditions...), join(images...)))
}

func (w *workload) header(apiVersion, kind string) header {
	return header{apiVersion: apiVersion, kind: kind, namespace: w.namespace, name: w.name}
}

func (w *workload) addPods(add func(string)) {
	for i := range w.nodes {
		add(w.pod(i))
	}
}

func (w *workload) addController(add func(string)) {
	replicas := fmt.Sprint(`"replicas":`, w.replicas)
	selects := `"selector":` + selector(w.name)
	status := fmt.Sprintf(`"availableReplicas":%d,"observedGeneration":1,"readyReplicas":%[1]d,"replicas":%[1]d`, w.replicas)
	var spec string
	switch w.kind {
	case "Deployment":
		strategy := `"strategy":{"rollingUpdate":{"maxSurge":"25%","maxUnavailable":"25%"},"type":"RollingUpdate"}`
		spec = join(replicas, selects, strategy, w.template(w.version))
	case "DaemonSet":
		spec = join(selects, w.template(w.version))
		status = fmt.Sprintf(`"currentNumberScheduled":%d,"desiredNumberScheduled":%[1]d,"numberReady":%[1]d`, w.replicas)
	case "StatefulSet":
		spec = join(replicas, selects, text("serviceName", w.name), w.template(w.version),
			`"volumeClaimTemplates":[{"metadata":{"name":"data"},"spec":{`+claimSpec+`}}]`)
		revision := w.name + "-" + w.revision(w.version)
		status = join(status, text("currentRevision", revision), text("updateRevision", revision))
	}
	add(w.header("apps/v1", w.kind).with(optional("spec", spec), optional("status", status)))
}

// addReplicaSets adds a Deployment's ReplicaSet, and the one that it retired.
func (w *workload) addReplicaSets(add func(string)) {
	if w.kind != "Deployment" {
		return
	}
	for i, count := range []int{0, w.replicas} {
		version := w.version - 1 + i
		hash := text("pod-template-hash", w.revision(version))
		h := header{
			apiVersion: "apps/v1", kind: "ReplicaSet", namespace: w.namespace, name: w.name + "-" + w.revision(version),
			labels: w.labels(hash), annotations: text("deployment.kubernetes.io/revision", strconv.Itoa(version)),
			ownerKind: w.kind, ownerName: w.name,
		}
		replicas := fmt.Sprint(`"replicas":`, count)
		add(h.with(optional("spec", replicas, optional("selector", optional("matchLabels", h.labels)), w.template(version, hash)),
			optional("status", replicas)))
	}
}

func (w *workload) addBudget(add func(string)) {
	if w.budget {
		add(w.header("policy/v1", "PodDisruptionBudget").with(`"spec":{"maxUnavailable":1,"selector":`+selector(w.name)+`}`,
			fmt.Sprintf(`"status":{"currentHealthy":%d,"desiredHealthy":%d,"disruptionsAllowed":1,"expectedPods":%[1]d}`, w.replicas, w.replicas-1)))
	}
}

func (w *workload) addAutoscaler(add func(string)) {
	if w.autoscaled {
		add(w.header("autoscaling/v2", "HorizontalPodAutoscaler").with(fmt.Sprintf(`"spec":{"maxReplicas":%d,`+
			`"metrics":[{"resource":{"name":"cpu","target":{"averageUtilization":70,"type":"Utilization"}},"type":"Resource"}],`+
			`"minReplicas":%d,"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"%s"}},"status":{"currentReplicas":%d}`,
			2*w.replicas, (w.replicas+1)/2, w.name, w.replicas)))
	}
}

func (w *workload) volume(i int) string {
	return "pvc-" + uid("PersistentVolumeClaim", w.namespace, w.claim(i))
}

func (w *workload) addClaims(add func(string)) {
	if w.kind != "StatefulSet" {
		return
	}
	for i := range w.nodes {
		h := w.header("v1", "PersistentVolumeClaim")
		h.name, h.annotations = w.claim(i), text("pv.kubernetes.io/bind-completed", "yes")
		add(h.with(optional("spec", claimSpec, text("volumeName", w.volume(i))), `"status":{"capacity":`+diskSize+`,"phase":"Bound"}`))
	}
}

func (w *workload) addVolumes(add func(string)) {
	if w.kind != "StatefulSet" {
		return
	}
	for i, n := range w.nodes {
		claim := optional("claimRef", text("name", w.claim(i)), text("namespace", w.namespace),
			text("uid", uid("PersistentVolumeClaim", w.namespace, w.claim(i))))
		csi := optional("csi", text("driver", csiDriver), text("volumeHandle", "vol-"+digest(w.volume(i), 17)))
		zone := fmt.Sprintf(`"nodeAffinity":{"required":{"nodeSelectorTerms":[`+
			`{"matchExpressions":[{"key":"%s","operator":"In","values":["%s"]}]}]}}`, zoneLabel, n.zone)
		add(header{apiVersion: "v1", kind: "PersistentVolume", name: w.volume(i)}.with(
			optional("spec", diskModes, `"capacity":`+diskSize, claim, csi, zone, diskClass), `"status":{"phase":"Bound"}`))
	}
}
