//go:build integration

package histories

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// ownLabel keeps a history's pods to its own nodes.
	ownLabel = "history"
	// stepAnnotation tells afterwards which objects kubectl applied.
	stepAnnotation = "step"
)

type workload struct {
	kind, name string
	values
}

// file is what one kubectl apply is given.
type file struct {
	namespace, step string
	values
	workloads []workload
}

// manifest is one document of a file.
type manifest struct{ kind, name, text string }

func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// fill puts parts into a format, and gives "" if there are none.
func fill(format string, parts ...string) string {
	joined := join(parts...)
	if joined == "" {
		return ""
	}
	return fmt.Sprintf(format, joined)
}

func (f file) manifest(version, kind, name, metadata, body string) manifest {
	namespace := "namespace: " + f.namespace
	if kind == "Namespace" {
		namespace = ""
	}
	if !strings.Contains(metadata, "annotations: {") {
		metadata = join(metadata, "annotations: {}")
	}
	metadata = strings.Replace(metadata, "annotations: {", fmt.Sprintf("annotations: {%s: %s, ", stepAnnotation, f.step), 1)
	return manifest{kind, name, fmt.Sprintf("---\n{apiVersion: %s, kind: %s, %s}\n", version, kind, join(fill("metadata: {%s}", "name: "+name, namespace, metadata), body))}
}

// admission returns the objects that decide what else is admitted. They come first in the file.
func (f file) admission() []manifest {
	all := []manifest{f.manifest("v1", "Namespace", f.namespace, fill("labels: {%s}", f.values[podSecurity], f.values[injection]), "")}
	if f.values[quota] != "" {
		all = append(all, f.manifest("v1", "ResourceQuota", "quota", "", fill("spec: {%s}", f.values[quota])))
	}
	if f.values[limitRange] != "" {
		all = append(all, f.manifest("v1", "LimitRange", "limits", "", fill("spec: {limits: [%s]}", f.values[limitRange])))
	}
	return all
}

// application returns the rest of the file. An account, a ConfigMap or a claim is there only if a workload names it.
func (f file) application() []manifest {
	var all, workloads []manifest
	for _, w := range f.workloads {
		workloads = append(workloads, f.workload(w))
	}
	text := textOf(workloads)
	if f.values[accountObject] != "" && strings.Contains(text, "runner") {
		all = append(all, f.manifest("v1", "ServiceAccount", "runner", "", ""))
	}
	if f.values[configMap] != "" && strings.Contains(text, "settings") {
		all = append(all, f.manifest("v1", "ConfigMap", "settings", "", "data: {MODE: live}"))
	}
	if f.values[claim] != "" && strings.Contains(text, "claimName") {
		all = append(all, f.manifest("v1", "PersistentVolumeClaim", "files", "", fill("spec: {%s}", f.values[claim])))
	}
	all = append(all, workloads...)
	if len(f.workloads) == 0 {
		return all
	}
	first := f.workloads[0]
	if f.values[autoscaler] != "" && slices.Contains(replicas.kinds, first.kind) {
		all = append(all, f.autoscaler(first, f.values[autoscaler]))
	}
	if f.values[budget] != "" {
		all = append(all, f.manifest("policy/v1", "PodDisruptionBudget", first.name, "",
			fill("spec: {%s}", f.values[budget], fill("selector: {matchLabels: {app: %s}}", first.name))))
	}
	return all
}

func (f file) autoscaler(w workload, bounds string) manifest {
	target := fmt.Sprintf("scaleTargetRef: {apiVersion: apps/v1, kind: %s, name: %s}", w.kind, w.name)
	return f.manifest("autoscaling/v2", "HorizontalPodAutoscaler", w.name, "", fill("spec: {%s}", bounds, target))
}

func (f file) workload(w workload) manifest {
	v := w.values
	metadata := join(fill("labels: {%s}", "app: "+w.name, v[tier], v[sidecarLabel]), fill("annotations: {%s}", v[restart], v[sidecarAnnotation]))
	spec := f.podSpec(w)
	template := fmt.Sprintf("template: {metadata: {%s}, %s}", metadata, spec)
	switch w.kind {
	case barePod:
		return f.manifest("v1", barePod, w.name, metadata, spec)
	case job:
		return f.manifest("batch/v1", job, w.name, "", fill("spec: {%s}", v[jobSize], v[suspension], template))
	}
	return f.manifest("apps/v1", w.kind, w.name, "", fill("spec: {%s}",
		v[replicas], v[deploymentStrategy], v[statefulSetStrategy], v[daemonSetStrategy], v[podManagement],
		fill("selector: {matchLabels: {%s}}", "app: "+w.name, v[tier]), template,
		fill("volumeClaimTemplates: [{metadata: {name: data}, spec: {%s}}]", v[claimTemplate])))
}

func (f file) podSpec(w workload) string {
	v := w.values
	var ofPod, ofContainer, restartPolicy, setup, mount string
	switch v[security] {
	case hardened:
		ofPod = "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}"
		ofContainer = "securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}"
	case privileged:
		ofContainer = "securityContext: {privileged: true}"
	}
	if w.kind == job {
		restartPolicy = "restartPolicy: Never"
	}
	if v[initContainer] != "" {
		setup = fill("initContainers: [{name: setup, image: example.com/setup:1, %s}]", v[initContainer], ofContainer)
	}
	if v[volume] != "" {
		mount = "volumeMounts: [{name: extra, mountPath: /extra}]"
	}
	return fill("spec: {%s}",
		fill("nodeSelector: {%s}", ownLabel+": "+f.namespace, v[nodeLabel]), v[tolerance], strings.ReplaceAll(v[spreading], "NAME", w.name),
		v[account], v[priority], ofPod, restartPolicy, fill("volumes: [{name: extra, %s}]", v[volume]), setup,
		fill("containers: [{name: app, %s}]", v[image], v[command], v[variables], v[resources], v[hostPort], ofContainer, mount))
}

func textOf(manifests []manifest) string {
	var text strings.Builder
	for _, m := range manifests {
		text.WriteString(m.text)
	}
	return text.String()
}
