package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
)

// WorkloadKindSpec says which pods a kind of custom resource makes. The tags are its reference.
type WorkloadKindSpec struct {
	Group  string         `json:"group" jsonschema:"The kind's API group, with no version."`
	Kind   string         `json:"kind" jsonschema:"The kind. A WorkloadKind for one that berth knows replaces what berth knows of it."`
	Pods   []PodGroupSpec `json:"pods" jsonschema:"One entry for each group of like pods. A resource that lacks an entry's template or fields has no such group."`
	Ignore []Path         `json:"ignore,omitempty" jsonschema:"Paths of fields that look as if they bore on placement, and do not."`
}

// PodGroupSpec says where a custom resource keeps what one group of its pods is made from.
type PodGroupSpec struct {
	Name                 string              `json:"name,omitempty" jsonschema:"Follows the resource's name in the workload's. All entries but one need it."`
	Each                 Path                `json:"each,omitempty" jsonschema:"The path of a list that has a group for each item. The other paths then start at the item."`
	NameAt               Path                `json:"nameAt,omitempty" jsonschema:"With each, the path of an item's name. The default is name."`
	Template             Path                `json:"template,omitempty" jsonschema:"The path of the pod template, as in spec.template."`
	Fields               Path                `json:"fields,omitempty" jsonschema:"In place of template, the path of a map that has resources, nodeSelector, affinity, tolerations and the like under those names."`
	Container            string              `json:"container,omitempty" jsonschema:"With fields, the name of the container that resources sizes. The default is main."`
	Replicas             Path                `json:"replicas,omitempty" jsonschema:"The path of the number of pods."`
	DefaultReplicas      *int                `json:"defaultReplicas,omitempty" jsonschema:"The number of pods where the resource gives none. The default is 1."`
	VolumeClaimTemplates Path                `json:"volumeClaimTemplates,omitempty" jsonschema:"The path of a list of claims that each pod gets, written as in a StatefulSet."`
	Labels               map[string]string   `json:"labels,omitempty" jsonschema:"Labels that the operator gives these pods, and that tell them from its others. In a value, $(name) is the resource's name and $(group) the group's."`
	Like                 string              `json:"like,omitempty" jsonschema:"Deployment (the default), StatefulSet or DaemonSet."`
	Update               string              `json:"update,omitempty" jsonschema:"RollingUpdate (the default) or OnDelete. Like a Deployment it may also be Recreate or BlueGreen."`
	MaxSurge             *intstr.IntOrString `json:"maxSurge,omitempty" jsonschema:"A number or a percentage, for a RollingUpdate. The default is that of the kind which it is like."`
	MaxUnavailable       *intstr.IntOrString `json:"maxUnavailable,omitempty" jsonschema:"Likewise."`
}

// The values of PodGroupSpec.Update.
const (
	UpdateRolling   = "RollingUpdate"
	UpdateOnDelete  = "OnDelete"
	UpdateRecreate  = "Recreate"
	UpdateBlueGreen = "BlueGreen"
)

// Path leads to a field, with dots between the names. A lone dot is where it starts.
type Path string

var pathForm = regexp.MustCompile(`^(\.|[\w-]+(\.[\w-]+)*)?$`)

// Pointer returns the path as a JSON pointer.
func (p Path) Pointer() string {
	if p == "." {
		return ""
	}
	return "/" + strings.ReplaceAll(string(p), ".", "/")
}

// WorkloadKind returns the last WorkloadKind that was given for a kind, or nil.
func (s *Set) WorkloadKind(kind schema.GroupKind) *WorkloadKindSpec { return s.workloadKinds[kind] }

func (s *Set) addWorkloadKind(doc *document.Document) error {
	_, spec, err := decode[WorkloadKindSpec](doc)
	if err != nil {
		return err
	}
	if err := spec.check(doc); err != nil {
		return err
	}
	// Clones share the map.
	kinds := map[schema.GroupKind]*WorkloadKindSpec{}
	maps.Copy(kinds, s.workloadKinds)
	kinds[schema.GroupKind{Group: spec.Group, Kind: spec.Kind}] = spec
	s.workloadKinds = kinds
	return nil
}

const (
	maxPodGroups = 100
	pathAdvice   = "must be names with dots between them, as in spec.template"
)

func (spec *WorkloadKindSpec) check(doc *document.Document) error {
	switch {
	case !strings.Contains(spec.Group, ".") || strings.Contains(spec.Group, "/"):
		return manifest.ErrorAt(doc, "/spec/group", "must be a custom resource's API group with no version, as in example.com")
	case spec.Kind == "":
		return manifest.ErrorAt(doc, "/spec/kind", "a WorkloadKind needs a kind")
	case len(spec.Pods) == 0 || len(spec.Pods) > maxPodGroups:
		return manifest.ErrorAt(doc, "/spec/pods", "must have from 1 to %d entries", maxPodGroups)
	}
	for i, path := range spec.Ignore {
		if !pathForm.MatchString(string(path)) {
			return manifest.ErrorAt(doc, fmt.Sprint("/spec/ignore/", i), pathAdvice)
		}
	}
	for i, pods := range spec.Pods {
		field, cause := pods.fault()
		if pods.Each == "" && slices.ContainsFunc(spec.Pods[:i], func(p PodGroupSpec) bool { return p.Each == "" && p.Name == pods.Name }) {
			field, cause = "name", "must differ from that of every other entry"
		}
		if cause != "" {
			return manifest.ErrorAt(doc, fmt.Sprint("/spec/pods/", i, "/", field), "%s", cause)
		}
	}
	return nil
}

var shareForm = regexp.MustCompile(`^\d{1,7}%?$`)

// fault returns a field that cannot be used and why, or nothing.
func (p *PodGroupSpec) fault() (field, cause string) {
	paths := map[string]Path{
		"each": p.Each, "nameAt": p.NameAt, "template": p.Template, "fields": p.Fields, "replicas": p.Replicas,
		"volumeClaimTemplates": p.VolumeClaimTemplates,
	}
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		path := string(paths[name])
		if !pathForm.MatchString(path) {
			return name, pathAdvice
		}
		if fromRoot := p.Each == "" || name == "each"; fromRoot && path != "" && path != "spec" && !strings.HasPrefix(path, "spec.") {
			return name, "must start with spec, as in spec.template"
		}
	}
	const shareAdvice = `must be a whole number or a percentage, as in 1 or "25%"`
	likeDeployment := p.Like == "" || p.Like == "Deployment"
	switch {
	case (p.Template == "") == (p.Fields == ""):
		return "template", "give either template or fields"
	case p.DefaultReplicas != nil && (*p.DefaultReplicas < 0 || *p.DefaultReplicas > model.MaxReplicas):
		return "defaultReplicas", fmt.Sprintf("must be from 0 to %d, which is berth's limit", model.MaxReplicas)
	case !likeDeployment && p.Like != "StatefulSet" && p.Like != "DaemonSet":
		return "like", "must be Deployment, StatefulSet or DaemonSet"
	case p.MaxSurge != nil && !shareForm.MatchString(p.MaxSurge.String()):
		return "maxSurge", shareAdvice
	case p.MaxUnavailable != nil && !shareForm.MatchString(p.MaxUnavailable.String()):
		return "maxUnavailable", shareAdvice
	case p.Update == "" || p.Update == UpdateRolling || p.Update == UpdateOnDelete:
	case !likeDeployment || p.Update != UpdateRecreate && p.Update != UpdateBlueGreen:
		return "update", "must be RollingUpdate or OnDelete, or like a Deployment also Recreate or BlueGreen"
	}
	return "", ""
}
