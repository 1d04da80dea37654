package custom

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

const shardLabel = "operator.prometheus.io/shard"

func expandPrometheus(r *reader) { expandShards(r, "prometheus", "prometheus", "prometheus", r.Name) }

func expandPrometheusAgent(r *reader) {
	if r.text("/spec/mode") != "DaemonSet" {
		expandShards(r, "prom-agent", "prometheus-agent")
	}
}

// expandShards gives a StatefulSet for each shard.
func expandShards(r *reader, prefix, application string, labels ...string) {
	shards := max(1, r.count("/spec/shards", 1))
	if shards > maxItems {
		r.refuse("/spec/shards", fmt.Sprintf("must be at most %d, which is berth's limit", maxItems))
		return
	}
	if r.text("/spec/shardingStrategy/mode") == "Topology" {
		r.gap("/spec/shardingStrategy", UnlessSeen, "ties each shard to a zone")
	}
	for shard := range shards {
		name, stem := "", prefix+"-"+r.Name
		if shard > 0 {
			name = "shard-" + strconv.Itoa(shard)
			stem += "-" + name
		}
		g := monitoringSet(r, name, stem, application,
			slices.Concat(labels, []string{"operator.prometheus.io/name", r.Name, shardLabel, strconv.Itoa(shard)})...)
		// Its scale subresource is the number of shards.
		g.SharesFields, g.FixedCount = shards > 1, true
		g.takeContainer(r, "prometheus", "/spec/resources")
		if r.has("/spec/thanos") {
			g.takeContainer(r, "thanos-sidecar", "/spec/thanos/resources")
			g.restartOn(r, "/spec/thanos", "image", "version", "objectStorageConfig", "logLevel", "additionalArgs")
		}
		g.restartOn(r, "/spec", "retention", "retentionSize", "walCompression", "enableAdminAPI", "enableRemoteWriteReceiver", "query")
		completeMonitoringSet(r, g, prefix+"-"+r.Name+"-db", true)
	}
}

func expandAlertmanager(r *reader) {
	stem := "alertmanager-" + r.Name
	g := monitoringSet(r, "", stem, "alertmanager", "alertmanager", r.Name)
	requestSomeMemory(g.takeContainer(r, "alertmanager", "/spec/resources"))
	// Each pod is told of all its peers.
	g.restarts["peers"] = strconv.Itoa(g.Count)
	g.restartOn(r, "/spec", "additionalPeers")
	completeMonitoringSet(r, g, stem+"-db", true)
}

func expandThanosRuler(r *reader) {
	stem := "thanos-ruler-" + r.Name
	g := monitoringSet(r, "", stem, "thanos-ruler", "thanos-ruler", r.Name)
	requestSomeMemory(g.takeContainer(r, "thanos-ruler", "/spec/resources"))
	g.restartOn(r, "/spec", "queryEndpoints", "queryConfig", "alertmanagersUrl", "objectStorageConfig")
	completeMonitoringSet(r, g, stem+"-data", false)
}

func requestSomeMemory(c *corev1.Container) {
	c.Resources = overlaid(corev1.ResourceRequirements{Requests: amounts("", "200Mi")}, c.Resources)
}

// monitoringSet starts one of the operator's StatefulSets.
func monitoringSet(r *reader, name, stem, application string, labels ...string) *Group {
	r.Paused = r.flag("/spec/paused")
	g := r.add(name, object.StatefulSet, r.count("/spec/replicas", 1))
	g.Numbering = Numbering{Stem: stem, InOrder: r.text("/spec/podManagementPolicy") == "OrderedReady"}
	g.Owners = []object.ID{r.owner(object.StatefulSet, stem)}
	g.takeStrategy(r, "/spec/updateStrategy")
	g.takeMetadata(r, "/spec/podMetadata")
	g.labelAndSelect(append(labels,
		"app.kubernetes.io/name", application, "app.kubernetes.io/instance", r.Name, "app.kubernetes.io/managed-by", "prometheus-operator")...)
	g.takeFields(r, "/spec", "nodeSelector", "affinity", "tolerations", "priorityClassName", "schedulerName", "serviceAccountName",
		"securityContext", "hostNetwork", "hostUsers", "volumes")
	takeMonitoringSpread(r, g)
	g.restartOn(r, "/spec", "version", "secrets", "configMaps", "volumeMounts", "additionalArgs", "enableFeatures", "logLevel",
		"logFormat", "externalUrl", "routePrefix", "listenLocal", "imagePullSecrets", "hostAliases")
	if g.Written.Spec.HostNetwork {
		r.gap("/spec/hostNetwork", Always, "gives its pods host ports")
	}
	return g
}

// MonitoringSpread is a spread constraint to whose selector Prometheus Operator can add its own labels.
type MonitoringSpread struct {
	corev1.TopologySpreadConstraint
	AdditionalLabelSelectors string `json:"additionalLabelSelectors"`
}

func takeMonitoringSpread(r *reader, g *Group) {
	const pointer = "/spec/topologySpreadConstraints"
	g.place(pointer, pointer)
	for i, spread := range get[[]MonitoringSpread](r, pointer) {
		g.Written.Spec.TopologySpreadConstraints = append(g.Written.Spec.TopologySpreadConstraints, spread.TopologySpreadConstraint)
		if spread.AdditionalLabelSelectors == "" {
			continue
		}
		g.restarts[fmt.Sprint(pointer, "/", i)] = spread.AdditionalLabelSelectors
		added := maps.Clone(g.Selector.MatchLabels)
		if spread.AdditionalLabelSelectors == "OnResource" {
			delete(added, shardLabel)
		}
		g.additions = append(g.additions, func(spec *corev1.PodSpec) {
			constraint := &spec.TopologySpreadConstraints[i]
			constraint.LabelSelector = cmp.Or(constraint.LabelSelector, &metav1.LabelSelector{})
			for key, value := range added {
				constraint.LabelSelector.MatchLabels = object.WithKey(constraint.LabelSelector.MatchLabels, key, value)
			}
		})
	}
}

// completeMonitoringSet adds the storage, the reloaders and the user's patches to a set that has its main containers.
func completeMonitoringSet(r *reader, g *Group, volume string, hasInitReloader bool) {
	spec := &g.Written.Spec
	spec.Containers[0].Image = r.text("/spec/image")
	for i := range spec.Containers {
		spec.Containers[i].SecurityContext = unprivileged()
	}
	reloader := func(name string) corev1.Container {
		return corev1.Container{Name: name, Resources: guaranteed("10m", "50Mi"), SecurityContext: unprivileged()}
	}
	sidecar, init := reloader("config-reloader"), reloader("init-config-reloader")
	g.Defaulted = []string{sidecar.Name, init.Name}
	patchContainers(r, g, "containers", &spec.Containers, sidecar)
	patchContainers(r, g, "initContainers", &spec.InitContainers, init)
	g.addSidecar(sidecar)
	if hasInitReloader {
		g.addInit(init)
	}
	for _, name := range get[[]string](r, "/spec/configMaps") {
		g.additions = append(g.additions, func(spec *corev1.PodSpec) {
			// A pruned pod has all the ConfigMaps that it needs in this form.
			needed := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}
			spec.Containers[0].EnvFrom = append(spec.Containers[0].EnvFrom, corev1.EnvFromSource{ConfigMapRef: needed})
		})
	}

	const claim = "/spec/storage/volumeClaimTemplate"
	switch {
	case !r.has("/spec/storage") || r.has("/spec/storage/emptyDir"):
	case r.has("/spec/storage/ephemeral"):
		template := get[corev1.PersistentVolumeClaimSpec](r, "/spec/storage/ephemeral/volumeClaimTemplate/spec")
		g.addEphemeralVolume(volume, &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: template}})
	default:
		g.addClaim(cmp.Or(r.text(claim+"/metadata/name"), volume), get[corev1.PersistentVolumeClaimSpec](r, claim+"/spec"))
	}
	r.ignore("/spec/storage")
}

// patchContainers reads a list whose entries add containers, or change the operator's of the same name.
func patchContainers(r *reader, g *Group, list string, containers *[]corev1.Container, reloader corev1.Container) {
	for i, patch := range get[[]corev1.Container](r, "/spec/"+list) {
		inResource := containerPointer(list, i)
		at := indexOf(*containers, patch.Name)
		if at < 0 {
			at = len(*containers)
			*containers = append(*containers, corev1.Container{})
			g.place(containerPointer(list, at), inResource)
			if patch.Name == reloader.Name {
				(*containers)[at] = reloader
			}
		}
		own := &(*containers)[at]
		if !isUnsized(patch.Resources) {
			g.place(containerPointer(list, at)+"/resources", inResource+"/resources")
			g.Defaulted = slices.DeleteFunc(g.Defaulted, func(name string) bool { return name == patch.Name })
		}
		patch.Image, patch.Resources = cmp.Or(patch.Image, own.Image), overlaid(own.Resources, patch.Resources)
		patch.SecurityContext = overlaidSecurity(own.SecurityContext, patch.SecurityContext)
		*own = patch
	}
}

// overlaidSecurity returns some settings with those of a container's defaults that they leave unset.
func overlaidSecurity(defaults, given *corev1.SecurityContext) *corev1.SecurityContext {
	if defaults == nil || given == nil {
		return cmp.Or(given, defaults)
	}
	given.AllowPrivilegeEscalation = cmp.Or(given.AllowPrivilegeEscalation, defaults.AllowPrivilegeEscalation)
	given.RunAsNonRoot = cmp.Or(given.RunAsNonRoot, defaults.RunAsNonRoot)
	given.SeccompProfile = cmp.Or(given.SeccompProfile, defaults.SeccompProfile)
	given.Capabilities = cmp.Or(given.Capabilities, defaults.Capabilities)
	return given
}
