package podsecurity

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Reads reports whether the checks read an annotation of a pod.
func Reads(key string) bool {
	return key == corev1.SeccompPodAnnotationKey || strings.HasPrefix(key, corev1.SeccompContainerAnnotationKeyPrefix) ||
		strings.HasPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix)
}

// Copier copies what the checks read. Pods in a row mostly have the same settings, and then share one copy of them.
// The zero value is ready to use.
type Copier struct{ lastWhole, lastKept *corev1.PodSecurityContext }

// CopyFields gives a spec that has the same containers as another what the checks read of that one, besides ports,
// hostNetwork, hostUsers and os. It copies no path, sysctl value or credential, and shares memory with the original.
func (c *Copier) CopyFields(to, from *corev1.PodSpec) {
	to.HostPID, to.HostIPC = from.HostPID, from.HostIPC
	if from.SecurityContext != c.lastWhole {
		c.lastWhole, c.lastKept = from.SecurityContext, podContext(from.SecurityContext)
	}
	to.SecurityContext = c.lastKept
	for i := range from.InitContainers {
		copyContainer(&to.InitContainers[i], &from.InitContainers[i])
	}
	for i := range from.Containers {
		copyContainer(&to.Containers[i], &from.Containers[i])
	}
	for _, volume := range from.Volumes {
		kind := restrictedKind(volume.VolumeSource)
		if kind != (corev1.VolumeSource{}) &&
			!slices.ContainsFunc(to.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }) {
			to.Volumes = append(to.Volumes, corev1.Volume{Name: volume.Name, VolumeSource: kind})
		}
	}
}

func podContext(whole *corev1.PodSecurityContext) *corev1.PodSecurityContext {
	if whole == nil {
		return nil
	}
	kept := &corev1.PodSecurityContext{
		RunAsUser: whole.RunAsUser, RunAsNonRoot: whole.RunAsNonRoot, SELinuxOptions: seLinux(whole.SELinuxOptions),
		SeccompProfile: seccomp(whole.SeccompProfile), AppArmorProfile: appArmor(whole.AppArmorProfile),
		WindowsOptions: windows(whole.WindowsOptions),
	}
	for _, sysctl := range whole.Sysctls {
		kept.Sysctls = append(kept.Sysctls, corev1.Sysctl{Name: sysctl.Name})
	}
	return kept
}

func copyContainer(to, from *corev1.Container) {
	if whole := from.SecurityContext; whole != nil {
		to.SecurityContext = &corev1.SecurityContext{
			Capabilities: whole.Capabilities, Privileged: whole.Privileged,
			AllowPrivilegeEscalation: whole.AllowPrivilegeEscalation, ProcMount: whole.ProcMount,
			RunAsUser: whole.RunAsUser, RunAsNonRoot: whole.RunAsNonRoot, SELinuxOptions: seLinux(whole.SELinuxOptions),
			SeccompProfile: seccomp(whole.SeccompProfile), AppArmorProfile: appArmor(whole.AppArmorProfile),
			WindowsOptions: windows(whole.WindowsOptions),
		}
	}
	to.LivenessProbe = probe(from.LivenessProbe)
	to.ReadinessProbe = probe(from.ReadinessProbe)
	to.StartupProbe = probe(from.StartupProbe)
	if hooks := from.Lifecycle; hooks != nil {
		kept := corev1.Lifecycle{PostStart: hook(hooks.PostStart), PreStop: hook(hooks.PreStop)}
		if kept != (corev1.Lifecycle{}) {
			to.Lifecycle = &kept
		}
	}
}

// otherHost stands in for the host of a probe or a hook, since any at all is forbidden.
func otherHost(http *corev1.HTTPGetAction, tcp *corev1.TCPSocketAction) *corev1.TCPSocketAction {
	if http != nil && http.Host != "" || tcp != nil && tcp.Host != "" {
		return &corev1.TCPSocketAction{Host: "[hidden]"}
	}
	return nil
}

func probe(whole *corev1.Probe) *corev1.Probe {
	if whole == nil || otherHost(whole.HTTPGet, whole.TCPSocket) == nil {
		return nil
	}
	return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: otherHost(whole.HTTPGet, whole.TCPSocket)}}
}

func hook(whole *corev1.LifecycleHandler) *corev1.LifecycleHandler {
	if whole == nil || otherHost(whole.HTTPGet, whole.TCPSocket) == nil {
		return nil
	}
	return &corev1.LifecycleHandler{TCPSocket: otherHost(whole.HTTPGet, whole.TCPSocket)}
}

func seLinux(whole *corev1.SELinuxOptions) *corev1.SELinuxOptions {
	if whole == nil {
		return nil
	}
	return &corev1.SELinuxOptions{User: whole.User, Role: whole.Role, Type: whole.Type}
}

func seccomp(whole *corev1.SeccompProfile) *corev1.SeccompProfile {
	if whole == nil {
		return nil
	}
	return &corev1.SeccompProfile{Type: whole.Type}
}

func appArmor(whole *corev1.AppArmorProfile) *corev1.AppArmorProfile {
	if whole == nil {
		return nil
	}
	return &corev1.AppArmorProfile{Type: whole.Type}
}

func windows(whole *corev1.WindowsSecurityContextOptions) *corev1.WindowsSecurityContextOptions {
	if whole == nil {
		return nil
	}
	return &corev1.WindowsSecurityContextOptions{HostProcess: whole.HostProcess}
}

// restrictedKind returns an empty source of a volume's kind, or the zero value if every level allows that kind.
func restrictedKind(source corev1.VolumeSource) corev1.VolumeSource {
	source.ConfigMap, source.Secret, source.Projected, source.DownwardAPI = nil, nil, nil, nil
	source.EmptyDir = nil
	source.CSI = nil
	source.Ephemeral = nil
	source.PersistentVolumeClaim = nil
	source.Image = nil
	if source == (corev1.VolumeSource{}) {
		return source
	}
	var empty corev1.VolumeSource
	from, to := reflect.ValueOf(source), reflect.ValueOf(&empty).Elem()
	for i := range from.NumField() {
		if !from.Field(i).IsNil() {
			to.Field(i).Set(reflect.New(from.Field(i).Type().Elem()))
		}
	}
	return empty
}
