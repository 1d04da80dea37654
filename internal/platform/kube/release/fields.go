package release

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// Visitor is called for each field that is set and needs a feature, with the field's JSON pointer
// from the spec that is being walked. If it returns true, the field is dropped as the API server drops it.
type Visitor func(feature Feature, pointer string) (drop bool)

// Drops is the Visitor that does what the release's API server does.
func (r Release) Drops(feature Feature, _ string) bool { return !r.Has(feature) }

// WalkStatefulSet visits the fields of a StatefulSet, less those of its template.
func WalkStatefulSet(spec *appsv1.StatefulSetSpec, visit Visitor) {
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil {
		optional(place{visit: visit}, MaxUnavailableStatefulSet, "/updateStrategy/rollingUpdate/maxUnavailable", &rolling.MaxUnavailable)
	}
}

// WalkJob visits the fields of a Job, less those of its template.
func WalkJob(spec *batchv1.JobSpec, visit Visitor) {
	at := place{visit: visit}
	optional(at, JobManagedBy, "/managedBy", &spec.ManagedBy)
	optional(at, JobSuccessPolicy, "/successPolicy", &spec.SuccessPolicy)
	optional(at, WorkloadWithJob, "/scheduling", &spec.Scheduling)
}

// WalkPod visits the fields of a pod.
func WalkPod(spec *corev1.PodSpec, visit Visitor) {
	at := place{visit: visit}
	optional(at, PodLevelResources, "/resources", &spec.Resources)
	optional(at, UserNamespacesSupport, "/hostUsers", &spec.HostUsers)
	optional(at, HostnameOverride, "/hostnameOverride", &spec.HostnameOverride)
	optional(at, GenericWorkload, "/schedulingGroup", &spec.SchedulingGroup)
	list(at, EvictionRequestAPI, "/evictionResponders", &spec.EvictionResponders)
	list(at, DynamicResourceAllocation, "/resourceClaims", &spec.ResourceClaims)
	if security := spec.SecurityContext; security != nil {
		optional(at, SupplementalGroupsPolicy, "/securityContext/supplementalGroupsPolicy", &security.SupplementalGroupsPolicy)
		optional(at, SELinuxChangePolicy, "/securityContext/seLinuxChangePolicy", &security.SELinuxChangePolicy)
	}
	if a := spec.Affinity; a != nil && a.PodAffinity != nil {
		walkTerms(visit, "/affinity/podAffinity", a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
			a.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		walkTerms(visit, "/affinity/podAntiAffinity", a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
			a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	for i := range spec.InitContainers {
		walkContainer(place{visit, "/initContainers", i}, &spec.InitContainers[i], true)
	}
	for i := range spec.Containers {
		walkContainer(place{visit, "/containers", i}, &spec.Containers[i], false)
	}
	walkVolumes(spec, visit)
}

// place is the spec itself, or one item of a list in it. Every pod of a dump is walked,
// so a pointer is put together only when a field is found.
type place struct {
	visit Visitor
	list  string
	index int
}

func (p place) drops(feature Feature, field string) bool {
	if p.list != "" {
		field = fmt.Sprintf("%s/%d%s", p.list, p.index, field)
	}
	return p.visit(feature, field)
}

// optional visits a field that is unset while it has its zero value.
func optional[T comparable](at place, feature Feature, field string, value *T) {
	var unset T
	if *value != unset && at.drops(feature, field) {
		*value = unset
	}
}

// list visits a field that is unset while it is empty.
func list[T any](at place, feature Feature, field string, value *[]T) {
	if len(*value) > 0 && at.drops(feature, field) {
		*value = nil
	}
}

func walkTerms(visit Visitor, affinity string, required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
	walk := func(field string, index int, within string, term *corev1.PodAffinityTerm) {
		if len(term.MatchLabelKeys)+len(term.MismatchLabelKeys) == 0 {
			return
		}
		at := place{visit, affinity + field, index}
		list(at, MatchLabelKeysInPodAffinity, within+"/matchLabelKeys", &term.MatchLabelKeys)
		list(at, MatchLabelKeysInPodAffinity, within+"/mismatchLabelKeys", &term.MismatchLabelKeys)
	}
	for i := range required {
		walk("/requiredDuringSchedulingIgnoredDuringExecution", i, "", &required[i])
	}
	for i := range preferred {
		walk("/preferredDuringSchedulingIgnoredDuringExecution", i, "/podAffinityTerm", &preferred[i].PodAffinityTerm)
	}
}

func walkContainer(at place, c *corev1.Container, isInit bool) {
	list(at, InPlacePodVerticalScaling, "/resizePolicy", &c.ResizePolicy)
	list(at, DynamicResourceAllocation, "/resources/claims", &c.Resources.Claims)
	list(at, ContainerRestartRules, "/restartPolicyRules", &c.RestartPolicyRules)
	if c.RestartPolicy != nil && (!isInit || *c.RestartPolicy != corev1.ContainerRestartPolicyAlways) {
		optional(at, ContainerRestartRules, "/restartPolicy", &c.RestartPolicy)
	}
	if security := c.SecurityContext; security != nil && security.ProcMount != nil && *security.ProcMount != corev1.DefaultProcMount &&
		at.drops(ProcMountType, "/securityContext/procMount") {
		security.ProcMount = new(corev1.DefaultProcMount)
	}
	for i := range c.Env {
		if from := c.Env[i].ValueFrom; from != nil && from.FileKeyRef != nil {
			optional(at, EnvFiles, fmt.Sprintf("/env/%d/valueFrom/fileKeyRef", i), &from.FileKeyRef)
		}
	}
	for i := range c.VolumeMounts {
		if mount := &c.VolumeMounts[i]; mount.RecursiveReadOnly != nil || len(mount.BindMountOptions) > 0 {
			optional(at, RecursiveReadOnlyMounts, fmt.Sprintf("/volumeMounts/%d/recursiveReadOnly", i), &mount.RecursiveReadOnly)
			list(at, VolumeBindMountOptions, fmt.Sprintf("/volumeMounts/%d/bindMountOptions", i), &mount.BindMountOptions)
		}
	}
	walkProbe(at, "/livenessProbe", c.LivenessProbe)
	walkProbe(at, "/readinessProbe", c.ReadinessProbe)
	walkProbe(at, "/startupProbe", c.StartupProbe)
	if c.Lifecycle != nil {
		walkLifecycle(at, c)
	}
}

func walkProbe(at place, name string, probe *corev1.Probe) {
	if probe == nil {
		return
	}
	walkHTTPGet(at, name, probe.HTTPGet)
	if probe.GRPC != nil {
		optional(at, GRPCContainerProbeTLS, name+"/grpc/mode", &probe.GRPC.Mode)
	}
}

func walkHTTPGet(at place, within string, get *corev1.HTTPGetAction) {
	if get != nil && get.Protocol != nil {
		optional(at, H2CContainerProbe, within+"/httpGet/protocol", &get.Protocol)
	}
}

func walkLifecycle(at place, c *corev1.Container) {
	if hook := c.Lifecycle.PostStart; hook != nil {
		walkHTTPGet(at, "/lifecycle/postStart", hook.HTTPGet)
	}
	if hook := c.Lifecycle.PreStop; hook != nil {
		walkHTTPGet(at, "/lifecycle/preStop", hook.HTTPGet)
	}
	if c.Lifecycle.StopSignal != nil && at.drops(ContainerStopSignals, "/lifecycle/stopSignal") {
		c.Lifecycle.StopSignal = nil
		if *c.Lifecycle == (corev1.Lifecycle{}) {
			c.Lifecycle = nil
		}
	}
}

func walkVolumes(spec *corev1.PodSpec, visit Visitor) {
	var dropped []string
	for i := range spec.Volumes {
		switch at, volume := (place{visit, "/volumes", i}), &spec.Volumes[i]; {
		case volume.Image != nil:
			if at.drops(ImageVolume, "/image") {
				dropped = append(dropped, volume.Name)
			}
		case volume.EmptyDir != nil:
			optional(at, EmptyDirVolumeMode, "/emptyDir/mode", &volume.EmptyDir.Mode)
		case volume.Secret != nil:
			optional(at, AtomicWriteVolumeUserFields, "/secret/defaultUser", &volume.Secret.DefaultUser)
			walkKeys(at, "/secret", volume.Secret.Items)
		case volume.ConfigMap != nil:
			optional(at, AtomicWriteVolumeUserFields, "/configMap/defaultUser", &volume.ConfigMap.DefaultUser)
			walkKeys(at, "/configMap", volume.ConfigMap.Items)
		case volume.DownwardAPI != nil:
			optional(at, AtomicWriteVolumeUserFields, "/downwardAPI/defaultUser", &volume.DownwardAPI.DefaultUser)
			walkFiles(at, "/downwardAPI", volume.DownwardAPI.Items)
		case volume.Projected != nil:
			optional(at, AtomicWriteVolumeUserFields, "/projected/defaultUser", &volume.Projected.DefaultUser)
			walkProjections(i, volume.Projected.Sources, visit)
		}
	}
	if dropped == nil {
		return
	}
	// An image volume is dropped whole, with its mounts.
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v corev1.Volume) bool { return slices.Contains(dropped, v.Name) })
	isDropped := func(mount corev1.VolumeMount) bool { return slices.Contains(dropped, mount.Name) }
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			containers[i].VolumeMounts = slices.DeleteFunc(containers[i].VolumeMounts, isDropped)
		}
	}
}

func walkProjections(volume int, sources []corev1.VolumeProjection, visit Visitor) {
	within := fmt.Sprintf("/volumes/%d/projected/sources", volume)
	for i := range sources {
		switch at, source := (place{visit, within, i}), &sources[i]; {
		case source.Secret != nil:
			walkKeys(at, "/secret", source.Secret.Items)
		case source.ConfigMap != nil:
			walkKeys(at, "/configMap", source.ConfigMap.Items)
		case source.DownwardAPI != nil:
			walkFiles(at, "/downwardAPI", source.DownwardAPI.Items)
		case source.ServiceAccountToken != nil:
			optional(at, AtomicWriteVolumeUserFields, "/serviceAccountToken/user", &source.ServiceAccountToken.User)
		case source.ClusterTrustBundle != nil:
			optional(at, AtomicWriteVolumeUserFields, "/clusterTrustBundle/user", &source.ClusterTrustBundle.User)
			optional(at, ClusterTrustBundleProjection, "/clusterTrustBundle", &source.ClusterTrustBundle)
		case source.PodCertificate != nil:
			optional(at, AtomicWriteVolumeUserFields, "/podCertificate/user", &source.PodCertificate.User)
			optional(at, PodCertificateRequest, "/podCertificate", &source.PodCertificate)
		}
	}
}

func walkKeys(at place, within string, items []corev1.KeyToPath) {
	for i := range items {
		if items[i].User != nil {
			optional(at, AtomicWriteVolumeUserFields, fmt.Sprintf("%s/items/%d/user", within, i), &items[i].User)
		}
	}
}

func walkFiles(at place, within string, items []corev1.DownwardAPIVolumeFile) {
	for i := range items {
		if items[i].User != nil {
			optional(at, AtomicWriteVolumeUserFields, fmt.Sprintf("%s/items/%d/user", within, i), &items[i].User)
		}
	}
}
