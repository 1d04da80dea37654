package custom

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/convert"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// This file has the parts from which the rows put pods together.

// place records where the resource keeps a field of the template.
func (g *Group) place(inTemplate, inResource string) {
	g.Places = append(g.Places, object.Place{InController: TemplatePointer + inTemplate, InResource: inResource})
}

// placeWhole is place for a field that has the operator's default now.
func (g *Group) placeWhole(inTemplate, inResource string) {
	g.place(inTemplate, inResource)
	g.Places[len(g.Places)-1].Whole = true
}

// takeTemplate reads a whole pod template.
func (g *Group) takeTemplate(r *reader, pointer string) {
	g.Written = get[corev1.PodTemplateSpec](r, pointer)
	g.place("", pointer)
}

// takeSelector reads the selector of a kind that, like a Deployment, makes no pods unless that matches its template.
func (g *Group) takeSelector(r *reader) {
	const pointer = "/spec/selector"
	if r.raw(pointer) == nil {
		return
	}
	g.Selector = new(get[metav1.LabelSelector](r, pointer))
	if !convert.Selector(g.Selector).MatchesLabels(g.Written.Labels) {
		r.gap(pointer, Always, "does not match its pods' labels, so that its operator may refuse it")
	}
}

// takeMetadata reads the labels and annotations of the pods.
func (g *Group) takeMetadata(r *reader, pointer string) {
	g.Written.ObjectMeta = get[metav1.ObjectMeta](r, pointer)
	g.place("/metadata", pointer)
}

// takeFields reads the fields of a pod's spec that a map of the resource has under their usual names.
func (g *Group) takeFields(r *reader, parent string, names ...string) {
	spec := &g.Written.Spec
	for _, name := range names {
		pointer := parent + "/" + name
		g.place("/spec/"+name, pointer)
		switch name {
		case "nodeSelector":
			spec.NodeSelector = get[map[string]string](r, pointer)
		case "affinity":
			spec.Affinity = get[*corev1.Affinity](r, pointer)
		case "tolerations":
			spec.Tolerations = get[[]corev1.Toleration](r, pointer)
		case "topologySpreadConstraints":
			spec.TopologySpreadConstraints = get[[]corev1.TopologySpreadConstraint](r, pointer)
		case "priorityClassName":
			spec.PriorityClassName = r.text(pointer)
		case "runtimeClassName":
			spec.RuntimeClassName = get[*string](r, pointer)
		case "schedulerName":
			spec.SchedulerName = r.text(pointer)
		case "serviceAccountName":
			spec.ServiceAccountName = r.text(pointer)
		case "securityContext":
			spec.SecurityContext = get[*corev1.PodSecurityContext](r, pointer)
		case "hostNetwork":
			spec.HostNetwork = r.flag(pointer)
		case "hostUsers":
			spec.HostUsers = get[*bool](r, pointer)
		case "volumes":
			spec.Volumes = get[[]corev1.Volume](r, pointer)
		default:
			panic("a row names the pod field " + name + ", which takeFields does not read")
		}
	}
}

// takeContainer adds a container whose size the resource has in a field. The result is valid until the next is added.
func (g *Group) takeContainer(r *reader, name, resources string) *corev1.Container {
	spec := &g.Written.Spec
	g.place(containerPointer("containers", len(spec.Containers))+"/resources", resources)
	spec.Containers = append(spec.Containers, corev1.Container{Name: name, Resources: get[corev1.ResourceRequirements](r, resources)})
	return &spec.Containers[len(spec.Containers)-1]
}

func containerPointer(list string, i int) string { return "/spec/" + list + "/" + strconv.Itoa(i) }

func indexOf(containers []corev1.Container, name string) int {
	return slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name })
}

// ensureContainer returns the position of a container that the operator adds to a template which lacks it.
func (g *Group) ensureContainer(template, name string) int {
	spec := &g.Written.Spec
	if at := indexOf(spec.Containers, name); at >= 0 {
		return at
	}
	g.placeWhole(containerPointer("containers", len(spec.Containers)), template+"/spec/containers/-")
	spec.Containers = append(spec.Containers, corev1.Container{Name: name})
	return len(spec.Containers) - 1
}

// label gives the pods labels of the operator's, from pairs of a key and a value.
func (g *Group) label(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		g.Written.Labels = object.WithKey(g.Written.Labels, pair[0], pair[1])
	}
}

// labelAndSelect is label for those by which the operator's own controller selects the pods.
func (g *Group) labelAndSelect(pairs ...string) {
	g.label(pairs...)
	g.Selector = &metav1.LabelSelector{}
	for pair := range slices.Chunk(pairs, 2) {
		g.Selector.MatchLabels = object.WithKey(g.Selector.MatchLabels, pair[0], pair[1])
	}
}

func hasLabel(key string, values ...string) model.Requirement {
	return model.Requirement{Attribute: model.Label(key), Operator: model.In, Values: values}
}

// addSidecar and addInit add a container of the operator's, unless the resource has one of its name.
func (g *Group) addSidecar(c corev1.Container) {
	c.Image = cmp.Or(c.Image, UnknownImage)
	if indexOf(g.Written.Spec.Containers, c.Name) < 0 {
		g.additions = append(g.additions, func(spec *corev1.PodSpec) { spec.Containers = append(spec.Containers, c) })
	}
}

func (g *Group) addInit(c corev1.Container) {
	c.Image = cmp.Or(c.Image, UnknownImage)
	if indexOf(g.Written.Spec.InitContainers, c.Name) < 0 {
		g.additions = append(g.additions, func(spec *corev1.PodSpec) { spec.InitContainers = append(spec.InitContainers, c) })
	}
}

// defaulted returns a container whose size is a setting of the operator.
func (g *Group) defaulted(name string, size corev1.ResourceRequirements, security *corev1.SecurityContext) corev1.Container {
	g.Defaulted = append(g.Defaulted, name)
	return corev1.Container{Name: name, Resources: size, SecurityContext: security}
}

// sizedLike returns a container to which the operator gives the size of another.
func sizedLike(other *corev1.Container, name string) corev1.Container {
	return corev1.Container{Name: name, Resources: other.Resources, SecurityContext: other.SecurityContext}
}

// amounts leaves out what is empty.
func amounts(cpu, memory string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, text := range map[corev1.ResourceName]string{corev1.ResourceCPU: cpu, corev1.ResourceMemory: memory} {
		if text != "" {
			list[name] = resource.MustParse(text)
		}
	}
	return list
}

// guaranteed has the same requests and limits.
func guaranteed(cpu, memory string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: amounts(cpu, memory), Limits: amounts(cpu, memory)}
}

func isUnsized(size corev1.ResourceRequirements) bool {
	return size.Requests == nil && size.Limits == nil
}

// overlaid returns a size with the amounts of another in place of its own.
func overlaid(size, over corev1.ResourceRequirements) corev1.ResourceRequirements {
	join := func(under, over corev1.ResourceList) corev1.ResourceList {
		if len(over) == 0 {
			return under
		}
		joined := corev1.ResourceList{}
		maps.Copy(joined, under)
		maps.Copy(joined, over)
		return joined
	}
	size.Requests, size.Limits = join(size.Requests, over.Requests), join(size.Limits, over.Limits)
	return size
}

// unprivileged is what most operators give their own containers, as far as Pod Security looks at it.
func unprivileged() *corev1.SecurityContext {
	return &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}}
}

// restricted meets Pod Security's restricted level.
func restricted() *corev1.SecurityContext {
	security := unprivileged()
	security.RunAsNonRoot = new(true)
	security.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	return security
}

// apartFrom is a term that selects the pods with some labels, on one node.
func apartFrom(labels map[string]string) corev1.PodAffinityTerm {
	return corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: labels}}
}

// addAntiAffinity adds a term. With no weight it is a required one.
func addAntiAffinity(spec *corev1.PodSpec, term corev1.PodAffinityTerm, weight int32) {
	spec.Affinity = cmp.Or(spec.Affinity, &corev1.Affinity{})
	spec.Affinity.PodAntiAffinity = cmp.Or(spec.Affinity.PodAntiAffinity, &corev1.PodAntiAffinity{})
	terms := spec.Affinity.PodAntiAffinity
	if weight == 0 {
		terms.RequiredDuringSchedulingIgnoredDuringExecution = append(terms.RequiredDuringSchedulingIgnoredDuringExecution, term)
		return
	}
	terms.PreferredDuringSchedulingIgnoredDuringExecution = append(terms.PreferredDuringSchedulingIgnoredDuringExecution,
		corev1.WeightedPodAffinityTerm{Weight: weight, PodAffinityTerm: term})
}

const fullWeight = 100

// preferApartByDefault gives a template with no affinity the one that its operator would.
func (g *Group) preferApartByDefault(template, key, value string) {
	if g.Written.Spec.Affinity == nil {
		addAntiAffinity(&g.Written.Spec, apartFrom(map[string]string{key: value}), fullWeight)
		g.placeWhole("/spec/affinity", template+"/spec/affinity")
	}
}

// addClaim gives each pod a claim, named as a StatefulSet would name it.
func (g *Group) addClaim(name string, spec corev1.PersistentVolumeClaimSpec) *Claim {
	if len(spec.AccessModes) == 0 {
		spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	}
	claim := Claim{PersistentVolumeClaim: corev1.PersistentVolumeClaim{Spec: spec}, Prefix: name + "-"}
	claim.Name = name
	g.Claims = append(g.Claims, claim)
	return &g.Claims[len(g.Claims)-1]
}

// takeClaimTemplates reads a list like a StatefulSet's. The claims of pods that are not numbered come and go with them.
func (g *Group) takeClaimTemplates(r *reader, pointer string) {
	for _, item := range r.items(pointer) {
		name, spec := r.text(item+"/metadata/name"), get[corev1.PersistentVolumeClaimSpec](r, item+"/spec")
		if g.As == object.StatefulSet {
			g.addClaim(name, spec)
			continue
		}
		g.addEphemeralVolume(name, &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: spec}})
	}
	r.ignore(pointer)
}

func (g *Group) addEphemeralVolume(name string, source *corev1.EphemeralVolumeSource) {
	g.additions = append(g.additions, func(spec *corev1.PodSpec) {
		spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Ephemeral: source}})
	})
}

// takeSizeAndClass completes a claim from the two fields that most operators have for that.
func takeSizeAndClass(r *reader, spec *corev1.PersistentVolumeClaimSpec, size, class string) {
	if r.raw(size) != nil {
		spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: get[resource.Quantity](r, size)}
	}
	spec.StorageClassName = cmp.Or(get[*string](r, class), spec.StorageClassName)
}

// takeLimits reads the maxSurge and maxUnavailable that a map of the resource has.
func (g *Group) takeLimits(r *reader, parent string) {
	g.Rollout.Source = r.Doc.At(parent)
	g.Rollout.Unavailable = r.share(parent+"/maxUnavailable", g.Rollout.Unavailable)
	if g.As == object.StatefulSet {
		return
	}
	g.Rollout.Surge = r.share(parent+"/maxSurge", g.Rollout.Surge)
	strategy := "/spec/strategy/rollingUpdate"
	if g.As == object.DaemonSet {
		strategy = "/spec/updateStrategy/rollingUpdate"
	}
	for _, name := range []string{"/maxSurge", "/maxUnavailable"} {
		g.Places = append(g.Places, object.Place{InController: strategy + name, InResource: parent + name})
	}
}

// takeStrategy reads a strategy that is written like a Deployment's or a StatefulSet's.
func (g *Group) takeStrategy(r *reader, pointer string) {
	g.takeLimits(r, pointer+"/rollingUpdate")
	switch r.text(pointer + "/type") {
	case "", "RollingUpdate":
	case "Recreate":
		g.Rollout = model.Rollout{Strategy: model.Recreate, Source: g.Rollout.Source}
	case "OnDelete":
		g.replaceOnlyDeleted()
	default:
		r.gap(pointer+"/type", OnUpdate, "names a way of updating that berth does not know")
	}
}

// replaceOnlyDeleted is for an operator that leaves running pods as they are.
func (g *Group) replaceOnlyDeleted() {
	g.Rollout = model.Rollout{Strategy: model.OnDelete, Source: g.Rollout.Source}
	if g.As == object.Deployment {
		g.Rollout.Strategy, g.KeepsOld = model.Recreate, percent(100)
	}
}
