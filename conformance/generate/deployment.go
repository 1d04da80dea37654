package generate

import (
	"fmt"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Deployment makes one whose template leaves the server many defaults to fill in.
func (d Dice) Deployment(name string) *appsv1.Deployment {
	pod := d.pod(name, metav1.NamespaceDefault, 30)
	spec := &pod.Spec
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			d.furnish(&containers[i])
		}
	}
	for i, source := range append(some(d, 0, 3, bareVolumes()...), some(d, 0, 3, d.filledVolumes()...)...) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: fmt.Sprintf("volume-%d", i), VolumeSource: source})
	}
	spec.ServiceAccountName = pick(d, "", "runner")
	spec.DeprecatedServiceAccount = pick(d, "", "", "runner", "former")
	spec.DNSPolicy = pick(d, "", corev1.DNSClusterFirst, corev1.DNSDefault)
	spec.TerminationGracePeriodSeconds = perhaps[int64](d, 30, 0, 30)
	spec.EnableServiceLinks = perhaps(d, 30, true, false)
	spec.SecurityContext = perhaps(d, 30, corev1.PodSecurityContext{}, corev1.PodSecurityContext{RunAsNonRoot: new(true)})
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: name},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: pod.Labels[appLabel]}},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pick(d, nil, map[string]string{"checksum": "1"})}, Spec: *spec,
			},
		},
	}
}

const digest = "@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

func (d Dice) furnish(c *corev1.Container) {
	c.Image = pick(d, c.Image, c.Image, "web:latest", "web"+digest, "web:latest"+digest, "web:1"+digest)
	c.ImagePullPolicy = pick(d, "", "", corev1.PullNever)
	c.LivenessProbe, c.ReadinessProbe, c.StartupProbe = d.probe(), d.probe(), d.probe()
	if d.Percent(30) {
		c.Lifecycle = &corev1.Lifecycle{
			PostStart: &corev1.LifecycleHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromInt32(80)}},
			PreStop:   &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 5}},
		}
	}
	c.Env = some(d, 0, 4,
		corev1.EnvVar{Name: "PLAIN", Value: "1"},
		corev1.EnvVar{Name: "FIELD", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}},
		corev1.EnvVar{Name: "LIMIT", ValueFrom: &corev1.EnvVarSource{ResourceFieldRef: d.resourceField()}},
		corev1.EnvVar{Name: "SECRET", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{Key: "key"}}},
		corev1.EnvVar{Name: "FILE", ValueFrom: &corev1.EnvVarSource{FileKeyRef: &corev1.FileKeySelector{VolumeName: "env", Path: "env", Key: "key"}}},
	)
}

func (d Dice) resourceField() *corev1.ResourceFieldSelector {
	return &corev1.ResourceFieldSelector{Resource: "limits.memory", Divisor: pick(d, resource.Quantity{}, resource.MustParse("1Mi"))}
}

func (d Dice) probe() *corev1.Probe {
	if d.Percent(50) {
		return nil
	}
	return &corev1.Probe{PeriodSeconds: pick[int32](d, 0, 5, 10), FailureThreshold: pick[int32](d, 0, 3, 30), ProbeHandler: pick(d,
		corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromString("http"), Path: pick(d, "", "/ready")}},
		corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(80)}},
		corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: 9000}},
		corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"true"}}},
	)}
}

// bareVolumes has a volume of no kind, and one of every kind with nothing set.
// Reflection brings in the kinds of later releases by itself.
func bareVolumes() []corev1.VolumeSource {
	kinds := reflect.TypeFor[corev1.VolumeSource]()
	sources := make([]corev1.VolumeSource, kinds.NumField()+1)
	for i := range kinds.NumField() {
		reflect.ValueOf(&sources[i]).Elem().Field(i).Set(reflect.New(kinds.Field(i).Type.Elem()))
		if image := sources[i].Image; image != nil {
			image.Reference = "model"
		}
	}
	return sources
}

func (d Dice) filledVolumes() []corev1.VolumeSource {
	files := []corev1.DownwardAPIVolumeFile{
		{Path: "labels", FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels"}},
		{Path: "limit", ResourceFieldRef: d.resourceField()},
	}
	size := resource.MustParse(pick(d, "1.5Gi", "1024Mi", "1e9"))
	return []corev1.VolumeSource{
		{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory, SizeLimit: &size}},
		{Secret: &corev1.SecretVolumeSource{SecretName: "keys", DefaultMode: perhaps[int32](d, 50, 0o400, 0o644)}},
		{HostPath: &corev1.HostPathVolumeSource{Path: "/var/log", Type: perhaps(d, 50, corev1.HostPathDirectory)}},
		{DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: files}},
		{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
			{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token"}},
			{DownwardAPI: &corev1.DownwardAPIProjection{Items: files}},
			{ConfigMap: &corev1.ConfigMapProjection{}},
			{PodCertificate: &corev1.PodCertificateProjection{SignerName: "example.com/signer", KeyType: "ED25519", CredentialBundlePath: "bundle"}},
		}}},
		{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{
			Spec: corev1.PersistentVolumeClaimSpec{Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}}},
		}}},
	}
}

// Revise changes one thing in a template, which is enough to start a rollout.
func (d Dice) Revise(template *corev1.PodTemplateSpec) {
	spec, c := &template.Spec, d.anyContainer(&template.Spec)
	d.oneOf(
		func() { template.Labels["revised"] = "yes" },
		func() { template.Annotations = map[string]string{"checksum": "2"} },
		func() { c.Image = "web:2" },
		func() { c.Env = append(c.Env, corev1.EnvVar{Name: "REVISED"}) },
		func() { c.ReadinessProbe = &corev1.Probe{TimeoutSeconds: 2} },
		func() { c.Resources.Requests[corev1.ResourceCPU] = resource.MustParse("51m") },
		func() { c.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError },
		func() { spec.ServiceAccountName = "revised" },
		func() { spec.TerminationGracePeriodSeconds = new(int64(31)) },
		func() { spec.Volumes = append(spec.Volumes, corev1.Volume{Name: "revised"}) },
	)
}
