package custom

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

const (
	kafkaClusterLabel = "strimzi.io/cluster"
	kindPodSet        = "StrimziPodSet"
)

// expandKafka gives the Deployments around the brokers. The brokers are its KafkaNodePools', or in older releases its own.
func expandKafka(r *reader) {
	r.Paused = isStrimziPaused(r)
	const kafka = "/spec/kafka"
	if r.raw(kafka+"/replicas") != nil && r.text(object.AnnotationPointer("strimzi.io/node-pools")) != "enabled" {
		g := podSet(r, "kafka", r.Name+"-kafka", r.count(kafka+"/replicas", 1))
		takeBrokers(r, g, kafka)
		takeKafkaStorage(r, g, kafka+"/storage")
		g.additions = append(g.additions, requireRack(r, kafka+"/rack"))
	} else {
		g := r.add("", object.StatefulSet, 0)
		g.Base = true
		takeBrokers(r, g, kafka)
		g.additions = append(g.additions, requireRack(r, kafka+"/rack"))
		if !r.has(kafka + "/template/pod") {
			g.Places = nil
		}
		r.ignore(kafka+"/replicas", kafka+"/storage")
	}
	if zookeeper := "/spec/zookeeper"; r.has(zookeeper) {
		g := podSet(r, "zookeeper", r.Name+"-zookeeper", r.count(zookeeper+"/replicas", 1))
		takeStrimziPod(r, g, zookeeper, r.Name, kindKafka, "zookeeper")
		takeStrimziContainer(r, g, "zookeeper", zookeeper, zookeeper+"/template/zookeeperContainer")
		takeKafkaStorage(r, g, zookeeper+"/storage")
	}

	const entities = "/spec/entityOperator"
	if r.has(entities+"/topicOperator") || r.has(entities+"/userOperator") {
		g := strimziDeployment(r, "entity-operator", entities)
		g.Rollout = model.Rollout{Strategy: model.Recreate}
		for _, entity := range []string{"topic", "user"} {
			if part := entities + "/" + entity + "Operator"; r.has(part) {
				takeStrimziContainer(r, g, entity+"-operator", part, entities+"/template/"+entity+"OperatorContainer")
			}
		}
	}
	if part := "/spec/cruiseControl"; r.has(part) {
		takeStrimziContainer(r, strimziDeployment(r, "cruise-control", part), "cruise-control", part, part+"/template/cruiseControlContainer")
	}
	if part := "/spec/kafkaExporter"; r.has(part) {
		takeStrimziContainer(r, strimziDeployment(r, "kafka-exporter", part), r.Name+"-kafka-exporter", part, part+"/template/container")
	}
}

func isStrimziPaused(r *reader) bool {
	return r.text(object.AnnotationPointer("strimzi.io/pause-reconciliation")) == "true"
}

func takeBrokers(r *reader, g *Group, pointer string) {
	takeStrimziPod(r, g, pointer, r.Name, kindKafka, "kafka")
	takeStrimziContainer(r, g, "kafka", pointer, pointer+"/template/kafkaContainer")
	g.restartOn(r, pointer, "version", "listeners", "authorization", "rack")
}

// expandKafkaPool takes from its Kafka what it does not set itself: the whole of the pod's template, and the size.
func expandKafkaPool(r *reader) {
	cluster := r.Meta.Labels[kafkaClusterLabel]
	if cluster == "" {
		return
	}
	r.Uses = Key{strimzi, r.owner(kindKafka, cluster)}
	g := podSet(r, "", cluster+"-"+r.Name, r.count("/spec/replicas", 1))
	takeStrimziPod(r, g, "/spec", cluster, kindKafka, "kafka")
	takeStrimziContainer(r, g, "kafka", "/spec", "/spec/template/kafkaContainer")
	takeKafkaStorage(r, g, "/spec/storage")
	roles := get[[]string](r, "/spec/roles")
	isBroker := slices.Contains(roles, "broker")

	kafka := cmp.Or(r.used, &Group{})
	if !r.has("/spec/template/pod") && (r.used == nil || kafka.TakesNodeRules()) {
		// Writing one field here would cut the pool off from all of its Kafka's.
		g.Places = slices.DeleteFunc(g.Places, func(p object.Place) bool { return strings.HasPrefix(p.InResource, "/spec/template/pod") })
		if r.used != nil {
			own := g.Written.Spec.Containers
			g.Written, g.Inherited = *kafka.Written.DeepCopy(), true
			g.Written.Spec.Containers = own
		}
	}
	if r.used != nil {
		own, shared := &g.Written.Spec.Containers[0], kafka.Written.Spec.Containers[0].DeepCopy()
		own.Image, own.SecurityContext = shared.Image, cmp.Or(own.SecurityContext, shared.SecurityContext)
		if isUnsized(own.Resources) && !isUnsized(shared.Resources) {
			own.Resources = shared.Resources
			g.placeWhole(containerPointer("containers", 0)+"/resources", "/spec/resources")
		}
	}
	if isBroker {
		g.additions = append(g.additions, kafka.additions...)
	}
	g.labelAndSelect(kafkaClusterLabel, cluster, "strimzi.io/pool-name", r.Name)
	g.label("strimzi.io/broker-role", strconv.FormatBool(isBroker),
		"strimzi.io/controller-role", strconv.FormatBool(slices.Contains(roles, "controller")))
	g.addInit(sizedLike(&g.Written.Spec.Containers[0], "kafka-init"))
}

func expandKafkaConnect(r *reader) {
	r.Paused = isStrimziPaused(r)
	g := podSet(r, "", r.Name+"-connect", r.count("/spec/replicas", 3))
	takeStrimziPod(r, g, "/spec", r.Name, "KafkaConnect", "connect")
	takeStrimziContainer(r, g, r.Name+"-connect", "/spec", "/spec/template/connectContainer")
	g.additions = append(g.additions, requireRack(r, "/spec/rack"))
	g.restartOn(r, "/spec", "version", "bootstrapServers", "config", "build", "plugins", "rack")
	r.gapIfSet("/spec/build", Always, "starts a pod that builds its image")
	r.ignore("/spec/template/buildPod")
}

// podSet starts a group whose pods a StrimziPodSet owns.
func podSet(r *reader, name, stem string, count int) *Group {
	g := r.add(name, object.StatefulSet, count)
	g.Unscalable = true
	g.Numbering = Numbering{Stem: stem, Sparse: true}
	g.Owners = []object.ID{r.owner(kindPodSet, stem), r.owner(object.StatefulSet, stem)}
	return g
}

func strimziDeployment(r *reader, name, pointer string) *Group {
	g := r.add(name, object.Deployment, 1)
	g.Owners = []object.ID{r.owner(object.Deployment, r.Name+"-"+name)}
	g.Rollout.Surge, g.Rollout.Unavailable = model.Share{Value: 1}, model.Share{}
	if r.text(pointer+"/template/deployment/deploymentStrategy") == "Recreate" {
		g.Rollout = model.Rollout{Strategy: model.Recreate}
	}
	takeStrimziPod(r, g, pointer, r.Name, kindKafka, name)
	return g
}

// takeStrimziPod reads a component's template.pod, which has no nodeSelector.
func takeStrimziPod(r *reader, g *Group, component, cluster, kind, name string) {
	pod := component + "/template/pod"
	g.Opaque = true
	g.takeMetadata(r, pod+"/metadata")
	g.takeFields(r, pod, "affinity", "tolerations", "topologySpreadConstraints", "priorityClassName", "schedulerName",
		"securityContext", "hostUsers", "volumes")
	g.labelAndSelect(kafkaClusterLabel, cluster, "strimzi.io/kind", kind, "strimzi.io/name", cluster+"-"+name)
	g.label("app.kubernetes.io/instance", cluster, "app.kubernetes.io/managed-by", "strimzi-cluster-operator")
	if name == "connect" {
		name = "kafka-connect"
	}
	g.label("app.kubernetes.io/name", name, "strimzi.io/component-type", name)
	r.gapIfSet(pod+"/templatedVolumes", Always, "gives each pod volumes of its own")
	r.ignore(component+"/config", component+"/listeners", component+"/template/initContainer")
}

func takeStrimziContainer(r *reader, g *Group, name, component, template string) {
	c := g.takeContainer(r, name, component+"/resources")
	c.Image = r.text(component + "/image")
	c.SecurityContext = get[*corev1.SecurityContext](r, template+"/securityContext")
	g.place(containerPointer("containers", len(g.Written.Spec.Containers)-1)+"/securityContext", template+"/securityContext")
	g.restartOn(r, component, "jvmOptions", "livenessProbe", "readinessProbe", "metricsConfig")
	g.restartOn(r, template, "env")
}

func takeKafkaStorage(r *reader, g *Group, pointer string) {
	take := func(volume, pointer string) {
		if r.text(pointer+"/type") != "persistent-claim" {
			return
		}
		var spec corev1.PersistentVolumeClaimSpec
		takeSizeAndClass(r, &spec, pointer+"/size", pointer+"/class")
		if labels := get[map[string]string](r, pointer+"/selector"); len(labels) > 0 {
			spec.Selector = &metav1.LabelSelector{MatchLabels: labels}
		}
		g.addClaim(volume, spec)
		r.gapIfSet(pointer+"/overrides", Always, "gives some pods another storage class")
	}
	take("data", pointer)
	for _, volume := range r.items(pointer + "/volumes") {
		take("data-"+strconv.Itoa(r.count(volume+"/id", 0)), volume)
	}
}

// requireRack returns the addition that keeps pods to the nodes that have a rack's label.
func requireRack(r *reader, pointer string) func(*corev1.PodSpec) {
	key := r.text(pointer + "/topologyKey")
	return func(spec *corev1.PodSpec) {
		if key == "" {
			return
		}
		spec.Affinity = cmp.Or(spec.Affinity, &corev1.Affinity{})
		spec.Affinity.NodeAffinity = cmp.Or(spec.Affinity.NodeAffinity, &corev1.NodeAffinity{})
		required := &spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		if *required == nil || len((*required).NodeSelectorTerms) == 0 {
			*required = &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)}
		}
		for i := range (*required).NodeSelectorTerms {
			term := &(*required).NodeSelectorTerms[i]
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpExists})
		}
	}
}
