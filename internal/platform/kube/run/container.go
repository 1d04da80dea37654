package run

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

func (r *runnable) container(given *corev1.Container, role spec.Role) spec.Container {
	c := spec.Container{
		Name: given.Name, Image: given.Image, Role: role, Command: given.Command, Args: given.Args, Expands: true, Dir: given.WorkingDir,
		Resources: resourcesIn(given.Resources), NeverPull: given.ImagePullPolicy == corev1.PullNever, Obstacle: r.obstacle,
		Startup: r.probe(given, given.StartupProbe), Liveness: r.probe(given, given.LivenessProbe),
		Readiness: r.probe(given, given.ReadinessProbe),
	}
	r.addEnvironment(&c, given)
	r.addSecurity(&c, cmp.Or(given.SecurityContext, &corev1.SecurityContext{}))
	for _, port := range given.Ports {
		if port.HostPort != 0 && !r.result.HostNetwork {
			c.Ports = append(c.Ports, spec.Port{
				Container: int(port.ContainerPort), Host: int(port.HostPort),
				Protocol: strings.ToLower(string(port.Protocol)), HostIP: port.HostIP,
			})
		}
	}
	for _, mount := range given.VolumeMounts {
		if at := slices.IndexFunc(r.result.Volumes, func(v spec.Volume) bool { return v.Name == mount.Name }); at >= 0 {
			projected := r.result.Volumes[at].Files != nil
			c.Mounts = append(c.Mounts, spec.Mount{
				Volume: mount.Name, Target: mount.MountPath, SubPath: mount.SubPath, ReadOnly: mount.ReadOnly || projected,
			})
		} else if !slices.ContainsFunc(r.written.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
			c.Obstacle = fmt.Sprintf("it mounts the volume %q, which its pod does not have", mount.Name)
		}
		if mount.SubPathExpr != "" {
			r.lacks("subPathExpr")
		}
	}
	if hooks := given.Lifecycle; hooks != nil {
		c.StopSignal = string(*cmp.Or(hooks.StopSignal, new(corev1.Signal)))
		if hooks.PostStart != nil || hooks.PreStop != nil {
			r.lacks("postStart and preStop hooks")
		}
	}
	if given.RestartPolicyRules != nil || given.RestartPolicy != nil && role != spec.Sidecar {
		r.lacks("a container's own restart policy")
	}
	return c
}

func (r *runnable) addSecurity(c *spec.Container, own *corev1.SecurityContext) {
	shared := r.written.Spec.SecurityContext
	if user := cmp.Or(own.RunAsUser, shared.RunAsUser); user != nil {
		c.User = strconv.FormatInt(*user, 10)
		if group := cmp.Or(own.RunAsGroup, shared.RunAsGroup); group != nil {
			c.User += ":" + strconv.FormatInt(*group, 10)
		}
	}
	c.ReadOnly = ptr.Deref(own.ReadOnlyRootFilesystem, false)
	c.NoNewPrivileges = own.AllowPrivilegeEscalation != nil && !*own.AllowPrivilegeEscalation
	capabilities := cmp.Or(own.Capabilities, &corev1.Capabilities{})
	for _, name := range capabilities.Add {
		c.CapAdd = append(c.CapAdd, string(name))
	}
	for _, name := range capabilities.Drop {
		c.CapDrop = append(c.CapDrop, string(name))
	}
	if ptr.Deref(own.Privileged, false) {
		r.lacks("privileged containers, which run unprivileged")
	}
	if cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot) != nil && c.User == "" || shared.FSGroup != nil || shared.Sysctls != nil ||
		cmp.Or(own.SELinuxOptions, shared.SELinuxOptions) != nil || cmp.Or(own.AppArmorProfile, shared.AppArmorProfile) != nil ||
		cmp.Or(own.SeccompProfile, shared.SeccompProfile) != nil {
		r.lacks("runAsNonRoot, fsGroup, sysctls, and seccomp, AppArmor and SELinux profiles")
	}
}

// keys returns a ConfigMap's or Secret's data. If it must exist and does not, that becomes the obstacle.
func (r *runnable) keys(kind, name string, optional *bool, obstacle *string) map[string][]byte {
	data, found := r.data[object.NewID(kind, r.workload.Namespace, name)]
	if !found && (optional == nil || !*optional) {
		*obstacle = fmt.Sprintf("the %s %s is not in the files", kind, name)
	}
	return data
}

func (r *runnable) key(kind, name, key string, optional *bool, obstacle *string) (value []byte, found bool) {
	data := r.keys(kind, name, optional, obstacle)
	value, found = data[key]
	if found {
		r.consumed = append(r.consumed, []byte(key), value)
	} else if data != nil && (optional == nil || !*optional) {
		*obstacle = fmt.Sprintf("the %s %s has no key %s", kind, name, key)
	}
	return value, found
}

func (r *runnable) addEnvironment(c *spec.Container, given *corev1.Container) {
	take := func(variable, kind, name, key string, optional *bool) {
		if value, found := r.key(kind, name, key, optional, &c.Obstacle); found {
			c.Env = append(c.Env, spec.Variable{Name: variable, Value: string(value), Literal: true})
		}
	}
	takeAll := func(prefix, kind, name string, optional *bool) {
		for _, key := range slices.Sorted(maps.Keys(r.keys(kind, name, optional, &c.Obstacle))) {
			take(prefix+key, kind, name, key, optional)
		}
	}
	for _, from := range given.EnvFrom {
		if config := from.ConfigMapRef; config != nil {
			takeAll(from.Prefix, object.ConfigMap, config.Name, config.Optional)
		}
		if secret := from.SecretRef; secret != nil {
			takeAll(from.Prefix, object.Secret, secret.Name, secret.Optional)
		}
	}
	if r.result.Job != nil && r.result.Job.Indexed {
		c.Env = append(c.Env, spec.Variable{Name: "JOB_COMPLETION_INDEX", Field: spec.Ordinal})
	}
	for _, variable := range given.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
			c.Env = append(c.Env, spec.Variable{Name: variable.Name, Value: variable.Value})
		case from.ConfigMapKeyRef != nil:
			take(variable.Name, object.ConfigMap, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Key, from.ConfigMapKeyRef.Optional)
		case from.SecretKeyRef != nil:
			take(variable.Name, object.Secret, from.SecretKeyRef.Name, from.SecretKeyRef.Key, from.SecretKeyRef.Optional)
		default:
			if value, known := r.downward(given, from); known {
				value.Name, value.Literal = variable.Name, true
				c.Env = append(c.Env, value)
			} else {
				r.lacks("variables from a pod's addresses, a file or a node's size, which stay unset")
			}
		}
	}
}

func (r *runnable) downward(c *corev1.Container, from *corev1.EnvVarSource) (value spec.Variable, known bool) {
	if selector := from.ResourceFieldRef; selector != nil {
		for other := range admit.Containers(&r.written.Spec) {
			if other.Name == selector.ContainerName {
				c = other
			}
		}
		side, name, _ := strings.Cut(selector.Resource, ".")
		resource := corev1.ResourceName(name)
		quantity, set := map[string]corev1.ResourceList{"requests": c.Resources.Requests, "limits": c.Resources.Limits}[side][resource]
		unit := manifest.Amount(resource, selector.Divisor)
		if unit == 0 {
			unit = cmp.Or(model.Resource(name).PerCore(), 1)
		}
		return spec.Variable{Value: strconv.FormatInt((manifest.Amount(resource, quantity)+unit-1)/unit, 10)}, set || side == "requests"
	}
	path, key, _ := strings.Cut(strings.TrimSuffix(cmp.Or(from.FieldRef, &corev1.ObjectFieldSelector{}).FieldPath, "']"), "['")
	if path == "metadata.labels" && key == appsv1.PodIndexLabel {
		return spec.Variable{Field: spec.Ordinal}, true
	}
	value, known = map[string]spec.Variable{
		"metadata.name": {Field: spec.ReplicaName}, "metadata.uid": {Field: spec.ReplicaID}, "spec.nodeName": {Field: spec.NodeName},
		"metadata.namespace":      {Value: r.workload.Namespace},
		"spec.serviceAccountName": {Value: cmp.Or(r.written.Spec.ServiceAccountName, "default")},
		"metadata.labels":         {Value: r.result.Labels[key]}, "metadata.annotations": {Value: r.result.Annotations[key]},
	}[path]
	return value, known
}

func (r *runnable) probe(c *corev1.Container, given *corev1.Probe) *spec.Probe {
	if given == nil {
		return nil
	}
	portOf := func(port intstr.IntOrString) int {
		at := slices.IndexFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Name == port.StrVal })
		if port.Type == intstr.String && at >= 0 {
			return int(c.Ports[at].ContainerPort)
		}
		return port.IntValue()
	}
	p := &spec.Probe{
		Delay: duration(given.InitialDelaySeconds), Period: duration(max(given.PeriodSeconds, 1)),
		Timeout:   duration(max(given.TimeoutSeconds, 1)),
		Successes: int(given.SuccessThreshold), Failures: int(given.FailureThreshold),
	}
	switch get := given.HTTPGet; {
	case given.Exec != nil && len(given.Exec.Command) > 0:
		p.Exec = given.Exec.Command
	case given.TCPSocket != nil:
		p.Host, p.Port = given.TCPSocket.Host, portOf(given.TCPSocket.Port)
	case get != nil:
		p.Scheme = strings.ToLower(string(get.Scheme))
		p.Host = get.Host
		p.Port = portOf(get.Port)
		p.Path = get.Path
		for _, header := range get.HTTPHeaders {
			p.Headers = append(p.Headers, [2]string{header.Name, header.Value})
		}
	default:
		r.lacks("probes other than exec, httpGet and tcpSocket, which count as passed")
		return nil
	}
	return p
}
