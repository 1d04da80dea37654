package podspec

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
)

func orDefault[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }

// SetDefaults fills in what the API server does when it stores a template.
func SetDefaults(spec *corev1.PodSpec) {
	orDefault(&spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = ""
	orDefault(&spec.DNSPolicy, corev1.DNSClusterFirst)
	orDefault(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	orDefault(&spec.SchedulerName, corev1.DefaultSchedulerName)
	orDefault(&spec.SecurityContext, &corev1.PodSecurityContext{})
	orDefault(&spec.TerminationGracePeriodSeconds, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))
	canonicalise(spec.Overhead)
	if spec.Resources != nil {
		canonicalise(spec.Resources.Requests, spec.Resources.Limits)
	}
	for c := range admit.Containers(spec) {
		defaultContainer(c)
	}
	for i := range spec.Volumes {
		defaultVolume(&spec.Volumes[i].VolumeSource)
	}
}

// canonicalise gives equal quantities equal text: 1Gi and 1073741824, say.
func canonicalise(lists ...corev1.ResourceList) {
	for _, list := range lists {
		for name, value := range list {
			value.RoundUp(resource.Milli)
			plain := resource.Quantity{Format: resource.DecimalSI}
			plain.Add(value)
			plain.Format = resource.DecimalSI
			list[name] = plain
		}
	}
}

func defaultPullPolicy(image string) corev1.PullPolicy {
	name, _, digested := strings.Cut(image, "@")
	if strings.HasSuffix(name, ":latest") || !digested && WithTag(name) != name {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

func defaultContainer(c *corev1.Container) {
	orDefault(&c.ImagePullPolicy, defaultPullPolicy(c.Image))
	orDefault(&c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	orDefault(&c.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	canonicalise(c.Resources.Requests, c.Resources.Limits)
	for i := range c.Ports {
		orDefault(&c.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for _, variable := range c.Env {
		if from := variable.ValueFrom; from != nil {
			defaultFieldRef(from.FieldRef)
			if from.FileKeyRef != nil {
				orDefault(&from.FileKeyRef.Optional, new(false))
			}
		}
	}
	for _, probe := range [...]*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe} {
		if probe == nil {
			continue
		}
		orDefault(&probe.TimeoutSeconds, 1)
		orDefault(&probe.PeriodSeconds, 10)
		orDefault(&probe.SuccessThreshold, 1)
		orDefault(&probe.FailureThreshold, 3)
		defaultHTTPGet(probe.HTTPGet)
		if probe.GRPC != nil {
			orDefault(&probe.GRPC.Service, new(""))
		}
	}
	if c.Lifecycle != nil {
		for _, hook := range [...]*corev1.LifecycleHandler{c.Lifecycle.PostStart, c.Lifecycle.PreStop} {
			if hook != nil {
				defaultHTTPGet(hook.HTTPGet)
			}
		}
	}
}

func defaultHTTPGet(get *corev1.HTTPGetAction) {
	if get != nil {
		orDefault(&get.Path, "/")
		orDefault(&get.Scheme, corev1.URISchemeHTTP)
	}
}

func defaultFieldRef(field *corev1.ObjectFieldSelector) {
	if field != nil {
		orDefault(&field.APIVersion, "v1")
	}
}

func defaultVolume(v *corev1.VolumeSource) {
	const readable int32 = 0o644
	switch {
	case *v == corev1.VolumeSource{}:
		v.EmptyDir = &corev1.EmptyDirVolumeSource{}
	case v.HostPath != nil:
		orDefault(&v.HostPath.Type, new(corev1.HostPathUnset))
	case v.Secret != nil:
		orDefault(&v.Secret.DefaultMode, new(readable))
	case v.ConfigMap != nil:
		orDefault(&v.ConfigMap.DefaultMode, new(readable))
	case v.DownwardAPI != nil:
		orDefault(&v.DownwardAPI.DefaultMode, new(readable))
		for _, item := range v.DownwardAPI.Items {
			defaultFieldRef(item.FieldRef)
		}
	case v.Projected != nil:
		orDefault(&v.Projected.DefaultMode, new(readable))
		for _, projection := range v.Projected.Sources {
			defaultProjection(projection)
		}
	case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
		claim := &v.Ephemeral.VolumeClaimTemplate.Spec
		orDefault(&claim.VolumeMode, new(corev1.PersistentVolumeFilesystem))
		canonicalise(claim.Resources.Requests, claim.Resources.Limits)
	case v.Image != nil:
		orDefault(&v.Image.PullPolicy, defaultPullPolicy(v.Image.Reference))
	case v.ISCSI != nil:
		orDefault(&v.ISCSI.ISCSIInterface, "default")
	case v.RBD != nil:
		orDefault(&v.RBD.RBDPool, "rbd")
		orDefault(&v.RBD.RadosUser, "admin")
		orDefault(&v.RBD.Keyring, "/etc/ceph/keyring")
	case v.ScaleIO != nil:
		orDefault(&v.ScaleIO.StorageMode, "ThinProvisioned")
		orDefault(&v.ScaleIO.FSType, "xfs")
	case v.AzureDisk != nil:
		orDefault(&v.AzureDisk.CachingMode, new(corev1.AzureDataDiskCachingReadWrite))
		orDefault(&v.AzureDisk.FSType, new("ext4"))
		orDefault(&v.AzureDisk.ReadOnly, new(false))
		orDefault(&v.AzureDisk.Kind, new(corev1.AzureSharedBlobDisk))
	}
}

func defaultProjection(projection corev1.VolumeProjection) {
	if projection.ServiceAccountToken != nil {
		orDefault(&projection.ServiceAccountToken.ExpirationSeconds, new(int64(3600)))
	}
	if projection.DownwardAPI != nil {
		for _, item := range projection.DownwardAPI.Items {
			defaultFieldRef(item.FieldRef)
		}
	}
}
