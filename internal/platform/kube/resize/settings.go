package resize

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/sizing"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/text/english"
)

// variableSources holds the keys of each ConfigMap and Secret.
type variableSources map[object.ID]map[string]string

// readVariableSources leaves out one that cannot be read, whose values are then unknown.
func readVariableSources(objects *store.Store) variableSources {
	sources := variableSources{}
	for _, kept := range objects.ForResizing {
		var config corev1.ConfigMap
		var secret corev1.Secret
		switch kind := kept.Doc.Kind; {
		case kind == object.ConfigMap && json.Unmarshal(kept.Doc.JSON, &config, manifest.Lenient) == nil:
			sources[object.NewID(kind, objects.NamespaceOf(config.Namespace, kept.Origin), config.Name)] = config.Data
		case kind == object.Secret && json.Unmarshal(kept.Doc.JSON, &secret, manifest.Lenient) == nil:
			keys := map[string]string{}
			for key, value := range secret.Data {
				keys[key] = string(value)
			}
			maps.Copy(keys, secret.StringData)
			sources[object.NewID(kind, objects.NamespaceOf(secret.Namespace, kept.Origin), secret.Name)] = keys
		}
	}
	return sources
}

// readSettings fills in what a workload's own document says of its containers' needs.
func readSettings(objects *store.Store, target *sizing.Target, sources variableSources) error {
	w := target.Workload
	doc, pointer := objects.TemplateDocument(w)
	var template corev1.PodTemplateSpec
	if doc == nil || json.Unmarshal(doc.Value(pointer), &template, manifest.Lenient) != nil {
		for _, container := range target.Containers {
			target.SettingsOf(container.Name).Runtime = sizing.UnknownRuntime()
		}
		return nil
	}

	sources.readContainers(target, w.Namespace, &template)
	if c, found := objects.Controllers.Get(object.IDOfWorkload(w)); found && c.Operated != nil {
		keepUnseenSettings(target, c.Operated)
	}
	for _, owner := range slices.Compact([]string{"", pointer}) {
		for _, key := range doc.Members(owner + "/metadata/labels") {
			if sizing.IsKey(key) {
				return document.Errorf(doc.At(owner+"/metadata/labels"), "%s belongs under annotations", key)
			}
		}
		var annotations map[string]string
		_ = json.Unmarshal(doc.Value(owner+"/metadata/annotations"), &annotations, manifest.Lenient) // it may have none
		key, err := target.ReadKeys(annotations, model.Resource.Parse)
		if err != nil {
			return document.Errorf(doc.At(owner+object.AnnotationPointer(key)), "%v", err)
		}
	}
	return nil
}

// keepUnseenSettings leaves alone what may depend on the environment or the command that an operator gives its containers.
func keepUnseenSettings(target *sizing.Target, o *store.Operated) {
	const reason = "its operator or its resource's settings, such as a heap size, may depend on it"
	for _, container := range target.Containers {
		switch runtime := &target.SettingsOf(container.Name).Runtime; {
		case o.Group.Opaque:
			runtime.KeepsMemory = reason
		case o.Resource.Sealed() != nil || o.Used != nil:
			*runtime = sizing.UnknownRuntime()
		}
	}
}

func (sources variableSources) readContainers(target *sizing.Target, namespace string, template *corev1.PodTemplateSpec) {
	fromSnapshot := snapshot.IsSealed(template.Annotations[snapshot.FingerprintKey])
	plain := strings.Fields(template.Annotations[sizing.PlainContainersKey])
	for c := range admit.Containers(&template.Spec) {
		settings := target.SettingsOf(c.Name)
		program, unread := sources.programOf(namespace, c)
		settings.Runtime = program.Runtime()
		if unread != nil {
			settings.KeepsMemory = "its variables from ConfigMap " + english.Abridge(unread, 3) +
				" may set the size of its heap; add that with -f"
		}
		settings.Tmpfs = tmpfsOf(c, template.Spec.Volumes)
		settings.Probe = startProbeOf(c)
		if fromSnapshot && !slices.Contains(plain, c.Name) {
			settings.Runtime = sizing.UnknownRuntime()
		}
	}
	noteResourceReaders(target, &template.Spec)
}

// PlainContainers returns the value of sizing.PlainContainersKey for a template.
func PlainContainers(template *corev1.PodTemplateSpec) string {
	var target sizing.Target
	variableSources{}.readContainers(&target, "", template)
	var names []string
	for c := range admit.Containers(&template.Spec) {
		if target.SettingsOf(c.Name).Runtime == (sizing.Runtime{}) {
			names = append(names, c.Name)
		}
	}
	return strings.Join(names, " ")
}

// programOf also names the ConfigMaps that a container takes whole, and that are not in the inputs.
func (sources variableSources) programOf(namespace string, c *corev1.Container) (program sizing.Program, unread []string) {
	program = sizing.Program{Image: c.Image, Words: slices.Concat(c.Command, c.Args), Variables: map[string]string{}}
	takeAll := func(prefix, kind, name string) (found bool) {
		keys, found := sources[object.NewID(kind, namespace, name)]
		for key, value := range keys {
			program.Variables[prefix+key] = value
		}
		return found
	}
	for _, from := range c.EnvFrom {
		if config := from.ConfigMapRef; config != nil && !takeAll(from.Prefix, object.ConfigMap, config.Name) {
			unread = append(unread, config.Name)
		}
		if secret := from.SecretRef; secret != nil {
			takeAll(from.Prefix, object.Secret, secret.Name)
		}
	}

	take := func(kind, name, key string) string {
		return cmp.Or(sources[object.NewID(kind, namespace, name)][key], sizing.UnknownValue)
	}
	for _, variable := range c.Env {
		value := sizing.UnknownValue
		switch from := variable.ValueFrom; {
		case from == nil:
			value = variable.Value
		case from.ConfigMapKeyRef != nil:
			value = take(object.ConfigMap, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Key)
		case from.SecretKeyRef != nil:
			value = take(object.Secret, from.SecretKeyRef.Name, from.SecretKeyRef.Key)
		}
		program.Variables[variable.Name] = value
	}
	return program, unread
}

func tmpfsOf(c *corev1.Container, volumes []corev1.Volume) (total int64) {
	for _, volume := range volumes {
		dir := volume.EmptyDir
		if dir == nil || dir.Medium != corev1.StorageMediumMemory || dir.SizeLimit == nil {
			continue
		}
		if slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name && !m.ReadOnly }) {
			total = min(total+manifest.Amount(corev1.ResourceMemory, *dir.SizeLimit), model.MaxAmount)
		}
	}
	return total
}

func startProbeOf(c *corev1.Container) sizing.Probe {
	switch liveness := c.LivenessProbe; {
	case c.StartupProbe != nil, liveness != nil && liveness.InitialDelaySeconds >= sizing.SlowStartSeconds:
		return sizing.ProbedSlowStart
	case liveness != nil:
		return sizing.Probed
	}
	return sizing.NoProbe
}

// noteResourceReaders finds the requests and limits that the downward API hands to a container.
func noteResourceReaders(target *sizing.Target, spec *corev1.PodSpec) {
	note := func(field *corev1.ResourceFieldSelector, container, reader string) {
		if field == nil {
			return
		}
		runtime := &target.SettingsOf(cmp.Or(field.ContainerName, container)).Runtime
		switch field.Resource {
		case "limits.cpu":
			runtime.KeepsCPULimit = reader + " reads it"
		case "requests.cpu":
			runtime.KeepsCPURequest = reader + " reads it"
		case "limits.memory", "requests.memory":
			runtime.KeepsMemory = reader + " reads it"
		}
	}
	for c := range admit.Containers(spec) {
		for _, variable := range c.Env {
			if from := variable.ValueFrom; from != nil {
				note(from.ResourceFieldRef, c.Name, "the variable "+variable.Name)
			}
		}
	}
	for _, volume := range spec.Volumes {
		var files []corev1.DownwardAPIVolumeFile
		if volume.DownwardAPI != nil {
			files = volume.DownwardAPI.Items
		}
		for _, projection := range cmp.Or(volume.Projected, &corev1.ProjectedVolumeSource{}).Sources {
			if projection.DownwardAPI != nil {
				files = append(files, projection.DownwardAPI.Items...)
			}
		}
		for _, file := range files {
			note(file.ResourceFieldRef, "", "the volume "+volume.Name)
		}
	}
}
