// Package release knows how the releases of Kubernetes from 1.30 to 1.37 differ, with their
// default feature gates, in everything that changes what berth answers.
package release

import (
	"maps"
	"slices"
)

// Feature is something that one release does and an earlier one does not.
type Feature string

// Features that add a field to the API. Each has the name of its feature gate. While
// the gate is off, the API server drops the field from what it stores.
const (
	AtomicWriteVolumeUserFields  Feature = "AtomicWriteVolumeUserFields"
	ClusterTrustBundleProjection Feature = "ClusterTrustBundleProjection"
	ContainerRestartRules        Feature = "ContainerRestartRules"
	ContainerStopSignals         Feature = "ContainerStopSignals"
	DRAConsumableCapacity        Feature = "DRAConsumableCapacity"
	DRADeviceBindingConditions   Feature = "DRADeviceBindingConditions"
	DRADeviceTaints              Feature = "DRADeviceTaints"
	DRAExtendedResource          Feature = "DRAExtendedResource"
	DRAPartitionableDevices      Feature = "DRAPartitionableDevices"
	DynamicResourceAllocation    Feature = "DynamicResourceAllocation"
	EmptyDirVolumeMode           Feature = "EmptyDirVolumeMode"
	EnvFiles                     Feature = "EnvFiles"
	EvictionRequestAPI           Feature = "EvictionRequestAPI"
	GRPCContainerProbeTLS        Feature = "GRPCContainerProbeTLS"
	GenericWorkload              Feature = "GenericWorkload"
	H2CContainerProbe            Feature = "H2CContainerProbe"
	HPAConfigurableTolerance     Feature = "HPAConfigurableTolerance"
	HostnameOverride             Feature = "HostnameOverride"
	ImageVolume                  Feature = "ImageVolume"
	InPlacePodVerticalScaling    Feature = "InPlacePodVerticalScaling"
	JobManagedBy                 Feature = "JobManagedBy"
	JobSuccessPolicy             Feature = "JobSuccessPolicy"
	MatchLabelKeysInPodAffinity  Feature = "MatchLabelKeysInPodAffinity"
	MaxUnavailableStatefulSet    Feature = "MaxUnavailableStatefulSet"
	PodCertificateRequest        Feature = "PodCertificateRequest"
	PodLevelResources            Feature = "PodLevelResources"
	ProcMountType                Feature = "ProcMountType"
	RecursiveReadOnlyMounts      Feature = "RecursiveReadOnlyMounts"
	SELinuxChangePolicy          Feature = "SELinuxChangePolicy"
	SupplementalGroupsPolicy     Feature = "SupplementalGroupsPolicy"
	UserNamespacesSupport        Feature = "UserNamespacesSupport"
	VolumeBindMountOptions       Feature = "VolumeBindMountOptions"
	WorkloadWithJob              Feature = "WorkloadWithJob"
)

// Feature gates that add no field.
const (
	// DRADeviceTaintRules lets a DeviceTaintRule taint devices.
	DRADeviceTaintRules Feature = "DRADeviceTaintRules"
	// DRAFractionalCapacityRange keeps the fractions in the ranges by which a device's capacity is shared.
	DRAFractionalCapacityRange Feature = "DRAFractionalCapacityRange"
	// HPAScaleToZero allows a HorizontalPodAutoscaler a minReplicas of 0.
	HPAScaleToZero Feature = "HPAScaleToZero"
	// MutablePodResourcesForSuspendedJobs lets the resources of a suspended Job's containers change.
	MutablePodResourcesForSuspendedJobs Feature = "MutablePodResourcesForSuspendedJobs"
	// MutableSchedulingDirectivesForSuspendedJobs lets a suspended Job's node rules change even if it has run before.
	MutableSchedulingDirectivesForSuspendedJobs Feature = "MutableSchedulingDirectivesForSuspendedJobs"
	// NodeDeclaredFeatures keeps a pod off the nodes that do not declare the features it uses.
	NodeDeclaredFeatures Feature = "NodeDeclaredFeatures"
	// PodLevelResourcesFixDefaulting completes spec.resources after admission, and not before it.
	PodLevelResourcesFixDefaulting Feature = "PodLevelResourcesFixDefaulting"
	// PodTopologyLabelsAdmission copies a node's zone and region labels to the pods that are bound to it.
	PodTopologyLabelsAdmission Feature = "PodTopologyLabelsAdmission"
	// RestartAllContainersOnContainerExits allows the action RestartAllContainers in a restart rule.
	RestartAllContainersOnContainerExits Feature = "RestartAllContainersOnContainerExits"
	// SpreadSelectorMerge has the API server, and not the scheduler, merge a spread's matchLabelKeys into its selector.
	SpreadSelectorMerge Feature = "MatchLabelKeysInPodTopologySpreadSelectorMerge"
	// StorageCapacityScoring ranks nodes by the volumes that a pod would bind there.
	StorageCapacityScoring Feature = "StorageCapacityScoring"
)

// Changes that came with no feature gate.
const (
	BalanceScoresChange       Feature = "the balance score is that of the change in balance"
	BalanceSkipsBestEffort    Feature = "a pod with no requests gets no balance score"
	DeviceAlternativesScored  Feature = "nodes are scored by which of a request's alternatives they serve"
	NodeAffinityValuesChecked Feature = "the values of a required node affinity must be valid label values"
	SidecarHostPorts          Feature = "the scheduler counts the host ports of native sidecars"
	UnavailableUpdatedFirst   Feature = "a Parallel StatefulSet replaces its unavailable pods first"
	WordingOfClaimInUse       Feature = "a ReadWriteOncePod conflict has its present message"
	WordingOfTaints           Feature = "the scheduler's message names no taint"
	WordingOfVolumeAffinity   Feature = "a volume's node affinity has its present message"
)

// row says what one release changed.
type row struct {
	version Version
	// accepts holds the features whose fields the API has from this release on, with their gates off.
	// Before that, kubectl refuses an object that has such a field.
	accepts []Feature
	on, off []Feature
}

// table has a row for each minor release, and for each patch release that changed one of the features.
var table = []row{
	{version: Version{30, 0}, accepts: []Feature{
		ClusterTrustBundleProjection, InPlacePodVerticalScaling, JobManagedBy, JobSuccessPolicy, MatchLabelKeysInPodAffinity,
		MaxUnavailableStatefulSet, ProcMountType, RecursiveReadOnlyMounts, UserNamespacesSupport,
	}},
	{
		version: Version{31, 0},
		accepts: []Feature{DynamicResourceAllocation, ImageVolume, SupplementalGroupsPolicy},
		on:      []Feature{JobSuccessPolicy, MatchLabelKeysInPodAffinity, RecursiveReadOnlyMounts},
	},
	{version: Version{32, 0}, accepts: []Feature{PodLevelResources, SELinuxChangePolicy}, on: []Feature{JobManagedBy}},
	{version: Version{33, 0}, accepts: []Feature{ContainerStopSignals, HPAConfigurableTolerance}, on: []Feature{
		InPlacePodVerticalScaling, ProcMountType, SELinuxChangePolicy, SupplementalGroupsPolicy, UserNamespacesSupport,
		BalanceSkipsBestEffort, NodeAffinityValuesChecked, WordingOfVolumeAffinity,
	}},
	{version: Version{33, 6}, on: []Feature{SidecarHostPorts}},
	{
		version: Version{34, 0},
		// EnvFiles is not here: the variable that is left when its field is dropped is not valid.
		accepts: []Feature{
			ContainerRestartRules, HostnameOverride, PodCertificateRequest,
			DRAConsumableCapacity, DRADeviceBindingConditions, DRADeviceTaints, DRAExtendedResource, DRAPartitionableDevices,
		},
		on: []Feature{DynamicResourceAllocation, PodLevelResources, SpreadSelectorMerge, WordingOfClaimInUse},
	},
	{version: Version{34, 2}, on: []Feature{WordingOfTaints}},
	{version: Version{35, 0}, on: []Feature{
		ContainerRestartRules, EnvFiles, HostnameOverride, ImageVolume, MaxUnavailableStatefulSet, PodTopologyLabelsAdmission,
		HPAConfigurableTolerance, DeviceAlternativesScored,
	}},
	{version: Version{35, 4}, off: []Feature{MaxUnavailableStatefulSet}},
	{
		version: Version{36, 0},
		accepts: []Feature{GenericWorkload},
		on: []Feature{
			NodeDeclaredFeatures, RestartAllContainersOnContainerExits, BalanceScoresChange,
			MutablePodResourcesForSuspendedJobs, MutableSchedulingDirectivesForSuspendedJobs,
			DRAConsumableCapacity, DRADeviceBindingConditions, DRADeviceTaints, DRAExtendedResource, DRAPartitionableDevices,
		},
	},
	{
		version: Version{37, 0},
		accepts: []Feature{
			AtomicWriteVolumeUserFields, EmptyDirVolumeMode, EvictionRequestAPI, GRPCContainerProbeTLS, H2CContainerProbe,
			VolumeBindMountOptions, WorkloadWithJob,
		},
		on: []Feature{
			ClusterTrustBundleProjection, MaxUnavailableStatefulSet, PodCertificateRequest, PodLevelResourcesFixDefaulting,
			StorageCapacityScoring, UnavailableUpdatedFirst, HPAScaleToZero, DRADeviceTaintRules, DRAFractionalCapacityRange,
		},
	},
}

// The minor releases that the table covers.
const (
	OldestMinor = 30
	NewestMinor = 37
)

// Release is the features of one cluster. The zero value is for a cluster of unknown version,
// or one newer than the table: it behaves as the newest release, and drops no field.
type Release struct {
	off, refused map[Feature]bool
}

// Features returns every feature in the table.
func Features() (all []Feature) {
	for _, r := range table {
		all = slices.Concat(all, r.accepts, r.on)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Of returns the release of a version. One older than the table gets the first row.
func Of(version Version) Release {
	if !version.Known() || version.Minor > NewestMinor {
		return Release{}
	}
	r := Release{off: map[Feature]bool{}, refused: map[Feature]bool{}}
	for _, feature := range Features() {
		r.off[feature], r.refused[feature] = true, true
	}
	for i, changes := range table {
		if i > 0 && version.Before(changes.version) {
			break
		}
		for _, feature := range slices.Concat(changes.accepts, changes.on) {
			delete(r.refused, feature)
		}
		for _, feature := range changes.on {
			delete(r.off, feature)
		}
		for _, feature := range changes.off {
			r.off[feature] = true
		}
	}
	return r
}

// Has reports whether a feature is on.
func (r Release) Has(feature Feature) bool { return !r.off[feature] }

// Accepts reports whether the API server takes an object that has the feature's field, if only to drop that.
func (r Release) Accepts(feature Feature) bool { return !r.refused[feature] }

// With returns the release with one more feature on.
func (r Release) With(feature Feature) Release {
	r.off, r.refused = maps.Clone(r.off), maps.Clone(r.refused)
	delete(r.off, feature)
	delete(r.refused, feature)
	return r
}

// Since returns the version from which a feature is on by default, or the zero version if it is off in the newest.
func Since(feature Feature) (version Version) {
	for _, r := range table {
		if slices.Contains(r.on, feature) {
			version = r.version
		}
	}
	return version
}

// WasOn reports whether some release up to this version has a feature on by default.
func WasOn(feature Feature, version Version) bool {
	return slices.ContainsFunc(table, func(r row) bool { return !version.Before(r.version) && slices.Contains(r.on, feature) })
}
