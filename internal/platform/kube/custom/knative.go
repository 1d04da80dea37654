package custom

import (
	"cmp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

const (
	knativeServiceLabel  = "serving.knative.dev/service"
	knativeRevisionLabel = "serving.knative.dev/revision"
)

// expandKnativeService follows the newest revision. An older one that still gets traffic stays a Deployment of its own.
func expandKnativeService(r *reader) {
	if r.raw("/spec/template/spec/containers/0") == nil {
		return
	}
	least, most := knativeScale(r, "min-scale", "minScale", 0), knativeScale(r, "max-scale", "maxScale", 0)
	g := r.add("", object.Deployment, least)
	g.FixedCount = true
	g.Scaling = &Scaling{Initial: max(least, knativeScale(r, "initial-scale", "initialScale", 1))}
	if most > 0 {
		g.Scaling.Most = &most
	}
	// The traffic moves once the new revision has its first pods.
	g.Rollout = blueGreen()
	g.Rollout.Surge = model.Share{Value: max(1, g.Scaling.Initial)}

	g.takeTemplate(r, "/spec/template")
	g.labelAndSelect(knativeServiceLabel, r.Name)
	dropKnativeDefaults(&g.Written.Spec)
	g.preferApartByDefault("/spec/template", knativeServiceLabel, r.Name)
	g.addSidecar(queueProxy(r, g))

	g.Labels = model.Term{hasLabel(knativeServiceLabel, r.Name)}
	g.RevisionKey, g.RevisionValue = knativeRevisionLabel, r.text("/status/latestCreatedRevisionName")
	g.MayOwn = func(owner object.ID) bool { return owner.Kind == object.Deployment }
	if g.RevisionValue != "" {
		g.Labels = append(g.Labels, hasLabel(knativeRevisionLabel, g.RevisionValue, r.text("/status/latestReadyRevisionName")))
	}
	for _, target := range r.items("/spec/traffic") {
		if r.text(target+"/revisionName") != "" {
			r.gap(target+"/revisionName", OnUpdate, "keeps an earlier revision's pods running")
		}
	}
}

func knativeAnnotation(key string) string { return "/spec/template" + object.AnnotationPointer(key) }

// knativeScale reads an annotation that has an older spelling too.
func knativeScale(r *reader, name, olderName string, byDefault int) int {
	for _, key := range []string{name, olderName} {
		pointer := knativeAnnotation("autoscaling.knative.dev/" + key)
		if text := r.text(pointer); text != "" {
			count, err := strconv.Atoi(text)
			if err != nil {
				r.refuse(pointer, "must be a whole number")
			}
			return r.withinLimit(pointer, count)
		}
	}
	return byDefault
}

// dropKnativeDefaults makes a file's template and the cluster's alike in what Knative's webhook fills in.
func dropKnativeDefaults(spec *corev1.PodSpec) {
	if links := spec.EnableServiceLinks; links != nil && !*links {
		spec.EnableServiceLinks = nil
	}
	unnamed := 0
	for i := range spec.Containers {
		c := &spec.Containers[i]
		if c.Name == "" && len(spec.Containers) > 1 {
			c.Name = "user-container-" + strconv.Itoa(unnamed)
			unnamed++
		}
		c.Name = cmp.Or(c.Name, "user-container")
		if probe := c.ReadinessProbe; probe != nil && probe.HTTPGet == nil && probe.Exec == nil && probe.GRPC == nil {
			c.ReadinessProbe = nil
		}
		for j := range c.VolumeMounts {
			c.VolumeMounts[j].ReadOnly = false
		}
		for j := range c.Ports {
			c.Ports[j].ContainerPort = cmp.Or(c.Ports[j].ContainerPort, 8080)
		}
	}
}

// queueProxy is the sidecar through which all requests pass.
func queueProxy(r *reader, g *Group) corev1.Container {
	const prefix = "queue.sidecar.serving.knative.dev/"
	proxy := corev1.Container{Name: "queue-proxy", SecurityContext: restricted()}
	proxy.Resources = corev1.ResourceRequirements{Requests: amounts("25m", ""), Limits: amounts("", "")}
	sized := false
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
		for i, list := range []corev1.ResourceList{proxy.Resources.Requests, proxy.Resources.Limits} {
			if pointer := knativeAnnotation(prefix + string(name) + "-resource-" + []string{"request", "limit"}[i]); r.raw(pointer) != nil {
				list[name], sized = get[resource.Quantity](r, pointer), true
			}
		}
	}
	for _, key := range []string{"resource-percentage", "resourcePercentage"} {
		if r.text(knativeAnnotation(prefix+key)) != "" {
			r.gap(knativeAnnotation(prefix+key), Always, "sizes the queue-proxy container")
		}
	}
	if !sized {
		g.Defaulted = append(g.Defaulted, proxy.Name)
	}
	return proxy
}
