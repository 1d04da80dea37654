package custom

import (
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

const (
	rayTypeLabel  = "ray.io/node-type"
	rayGroupLabel = "ray.io/group"
)

// IsPartOf reports whether a resource is only the means by which another one in the table gets its pods.
func (r *Resource) IsPartOf(owner *Resource) bool {
	return r.Kind == kindCluster && owner.Group == r.Group && r.Owner() == owner.ID
}

func expandRayCluster(r *reader) {
	for _, g := range takeRayCluster(r, "/spec") {
		g.Owners = []object.ID{r.ID}
		g.label("ray.io/cluster", r.Name)
		if r.text("/spec/upgradeStrategy/type") == "Recreate" {
			g.KeepsOld = model.Share{}
			r.gap("/spec/upgradeStrategy", OnUpdate, "replaces the pods of every group when one changes")
		}
	}
}

// expandRayService plans an upgrade at its peak, when the old cluster and the new one are both whole.
func expandRayService(r *reader) {
	switch strategy := r.text("/spec/upgradeStrategy/type"); strategy {
	case "", "NewCluster":
		r.StartsAnew = true
	case "None":
	default:
		r.gap("/spec/upgradeStrategy/type", OnUpdate, "moves its pods to a new cluster step by step")
	}
	for _, g := range takeRayCluster(r, "/spec/rayClusterConfig") {
		findGeneratedCluster(r, g, "/status/activeServiceStatus/rayClusterName")
	}
}

func expandRayJob(r *reader) {
	state := r.text("/status/jobDeploymentStatus")
	finished := state == "Complete" || state == "Failed"
	groups := takeRayCluster(r, "/spec/rayClusterSpec")
	for _, g := range groups {
		findGeneratedCluster(r, g, "/status/rayClusterName")
		if finished && (r.flag("/spec/shutdownAfterJobFinishes") || r.has("/spec/deletionStrategy")) {
			g.Count, g.Scaling = 0, &Scaling{Stopped: true}
		}
	}
	submitter := corev1.Container{Name: "ray-job-submitter"}
	submitter.Resources = corev1.ResourceRequirements{Requests: amounts("500m", "200Mi"), Limits: amounts("1", "1Gi")}
	if len(groups) > 0 {
		submitter.Image = groups[0].Written.Spec.Containers[0].Image
	}
	const template = "/spec/submitterPodTemplate"
	switch mode := r.text("/spec/submissionMode"); {
	case len(groups) == 0 && !r.has("/spec/clusterSelector"):
	case mode == "SidecarMode" && len(groups) > 0:
		groups[0].addSidecar(submitter)
	case mode == "" || mode == "K8sJobMode":
		g := r.add("submitter", object.Deployment, 1)
		g.Exact, g.Unscalable, g.FixedCount = true, true, true
		g.replaceOnlyDeleted()
		g.Owners = []object.ID{r.owner(object.Job, r.Name)}
		if finished || r.flag("/spec/suspend") {
			g.Count = 0
		}
		if r.has(template) {
			g.takeTemplate(r, template)
			break
		}
		g.Written.Spec = corev1.PodSpec{Containers: []corev1.Container{submitter}, RestartPolicy: corev1.RestartPolicyNever}
		g.placeWhole("", template)
	}
	r.ignore(template)
}

// findGeneratedCluster matches a group to the RayCluster that its resource has made, whose name ends in random characters.
func findGeneratedCluster(r *reader, g *Group, nameInStatus string) {
	if name := r.text(nameInStatus); name != "" {
		g.Owners = []object.ID{r.owner(kindCluster, name)}
		return
	}
	g.MayOwn = func(owner object.ID) bool {
		suffix, found := strings.CutPrefix(owner.Name, r.Name+"-")
		return owner.Kind == kindCluster && found && len(strings.TrimPrefix(suffix, "raycluster-")) == object.PodSuffixLength
	}
}

// takeRayCluster reads the spec of a RayCluster. The head comes first among its groups.
func takeRayCluster(r *reader, spec string) (groups []*Group) {
	if r.raw(spec+"/headGroupSpec/template/spec/containers/0") == nil {
		return nil
	}
	autoscales := r.flag(spec + "/enableInTreeAutoscaling")
	head := rayGroup(r, spec+"/headGroupSpec", "head", 1)
	head.labelAndSelect(rayTypeLabel, "head", rayGroupLabel, "headgroup")
	head.Labels = model.Term{hasLabel(rayTypeLabel, "head")}
	if autoscales {
		autoscaler := corev1.Container{Name: "autoscaler", Resources: guaranteed("500m", "512Mi")}
		if pointer := spec + "/autoscalerOptions/resources"; r.raw(pointer) != nil {
			autoscaler.Resources = get[corev1.ResourceRequirements](r, pointer)
		}
		autoscaler.SecurityContext = get[*corev1.SecurityContext](r, spec+"/autoscalerOptions/securityContext")
		head.addSidecar(autoscaler)
		head.restarts["autoscaler"] = autoscaler.Resources.String()
	}
	head.restartOn(r, spec, "rayVersion")
	r.ignore(spec + "/autoscalerOptions")
	groups = append(groups, head)

	for _, workers := range r.items(spec + "/workerGroupSpecs") {
		groups = append(groups, rayWorkers(r, workers, autoscales))
	}
	if r.flag(spec+"/suspend") || r.flag("/spec/suspend") {
		for _, g := range groups {
			g.Count, g.Scaling = 0, nil
		}
	}
	r.gapIfSet(spec+"/historyServerOptions", UnlessSeen, "adds a container to its pods")
	r.gapIfSet(spec+"/gcsFaultToleranceOptions/storage", Always, "gives its head a volume")
	if manager := r.text("/spec/managedBy"); manager != "" && manager != "ray.io/kuberay-operator" {
		r.gap("/spec/managedBy", Always, "leaves its pods to another controller")
	}
	for _, key := range []string{"ray.io/gang-scheduling-enabled", "ray.io/scheduler-name", "kueue.x-k8s.io/queue-name"} {
		if r.Meta.Labels[key] != "" {
			r.gap(string(jsontext.Pointer("/metadata/labels").AppendToken(key)), Always, "has a queue or a batch scheduler admit its pods")
		}
	}
	return groups
}

func rayWorkers(r *reader, pointer string, autoscales bool) *Group {
	name, hosts := r.text(pointer+"/groupName"), r.count(pointer+"/numOfHosts", 1)
	least := r.count(pointer+"/minReplicas", 0)
	most := int(ptr.Deref(get[*int32](r, pointer+"/maxReplicas"), math.MaxInt32))
	count := max(least, min(most, r.count(pointer+"/replicas", 0)))
	g := rayGroup(r, pointer, name, r.withinLimit(pointer+"/replicas", count*hosts))
	g.labelAndSelect(rayTypeLabel, "worker", rayGroupLabel, name)
	g.Labels = model.Term{hasLabel(rayGroupLabel, name), {Attribute: model.Label(rayTypeLabel), Operator: model.NotIn, Values: []string{"head"}}}
	switch {
	case r.flag(pointer + "/suspend"):
		g.Count = 0
	case autoscales && most*hosts > model.MaxReplicas:
		g.Scaling = &Scaling{}
	case autoscales:
		g.Scaling = &Scaling{Most: new(max(g.Count, most*hosts))}
	}
	if len(g.Written.Spec.Containers) > 0 {
		g.addInit(g.defaulted("wait-gcs-ready", guaranteed("200m", "256Mi"), g.Written.Spec.Containers[0].SecurityContext))
	}
	return g
}

func rayGroup(r *reader, pointer, name string, count int) *Group {
	g := r.add(name, object.Deployment, count)
	g.Unscalable, g.FixedCount, g.Opaque = true, true, true
	g.replaceOnlyDeleted()
	g.takeTemplate(r, pointer+"/template")
	if len(g.Written.Spec.Containers) == 0 {
		r.refuse(pointer+"/template", "needs a container")
		g.Written.Spec.Containers = make([]corev1.Container, 1)
	}
	g.label("ray.io/is-ray-node", "yes")
	g.addedLabels = get[map[string]string](r, pointer+"/labels")
	g.restartOn(r, pointer, "rayStartParams", "resources")
	// These are the resources that Ray offers to tasks, not the pod's.
	r.ignore(pointer+"/resources", pointer+"/rayStartParams")
	return g
}
