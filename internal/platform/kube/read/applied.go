package read

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/apply"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// validateTemplate refuses a file's controller for the faults that pruning its template would hide.
func (r documentReader) validateTemplate(c *store.Controller, template *corev1.PodTemplateSpec) {
	path := field.NewPath(strings.ReplaceAll(c.TemplatePointer[1:], "/", "."), "spec")
	errs := admit.ValidateEntries(path, &template.Spec)
	// A mount may be of a volume that was added by hand, and a snapshot leaves out most volumes.
	if c.Merge == nil || !c.Merge.Record.Unseen().Mounts {
		var claims []corev1.PersistentVolumeClaim
		if c.StatefulSet != nil {
			claims = c.StatefulSet.VolumeClaimTemplates
		}
		errs = append(errs, admit.ValidateMounts(path, &template.Spec, claims)...)
	}
	switch {
	case len(errs) == 0 || r.store.WithoutAPIServer:
	case c.Merge != nil:
		r.refuse("merged with the cluster's version, it is invalid: " + errs[0].Error())
	default:
		r.refuse("it is invalid: " + errs[0].Error())
	}
}

// uncheckedParts names those of a merged template that may clash with what was set by hand and a snapshot leaves out.
func uncheckedParts(unseen apply.ByHand, spec *corev1.PodSpec) (parts []string) {
	hasVariables, hasHandlers := false, false
	for c := range admit.Containers(spec) {
		hasVariables = hasVariables || len(c.Env) > 0
		hasHandlers = hasHandlers || admit.HandlersOf(c) != admit.Handlers{}
	}
	if unseen.Variables && hasVariables {
		parts = append(parts, "variables")
	}
	if unseen.Handlers && hasHandlers {
		parts = append(parts, "probes", "hooks")
	}
	if unseen.Mounts {
		parts = append(parts, "volumes", "mounts")
	}
	return parts
}

// keepConfigMaps gives a template the ConfigMaps that a snapshot says were added by hand, and that an apply therefore keeps.
// A container that names a new one may be replacing them, which a snapshot cannot show.
func keepConfigMaps(c *store.Controller, pruned *corev1.Pod) {
	if c.Merge == nil || c.Merge.Record.ConfigMaps == nil {
		return
	}
	before := map[string][]string{}
	for container := range admit.Containers(&c.Live.Template.View().Spec) {
		before[container.Name] = admit.ReferencesOf(container, nil).ConfigMaps
	}
	for container := range admit.Containers(&pruned.Spec) {
		isNew := func(name string) bool { return !slices.Contains(before[container.Name], name) }
		if slices.ContainsFunc(admit.ReferencesOf(container, nil).ConfigMaps, isNew) {
			continue
		}
		for _, name := range c.Merge.Record.ConfigMaps[container.Name] {
			reference := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}
			container.EnvFrom = append(container.EnvFrom, corev1.EnvFromSource{ConfigMapRef: reference})
		}
	}
}
