package redact

import (
	"github.com/go-json-experiment/json"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/input/snapshot"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/podstatus"
)

// A controller's conditions keep only known phrases of their messages, which can quote a refused pod.

func redactDeployment(d *appsv1.Deployment, salt snapshot.Salt) *appsv1.Deployment {
	spec, status := &d.Spec, &d.Status
	return &appsv1.Deployment{
		Spec: appsv1.DeploymentSpec{
			Replicas: spec.Replicas, Selector: spec.Selector, Template: redactTemplate(&spec.Template, salt),
			RevisionHistoryLimit: spec.RevisionHistoryLimit,
			Strategy:             spec.Strategy, Paused: spec.Paused, MinReadySeconds: spec.MinReadySeconds,
			ProgressDeadlineSeconds: spec.ProgressDeadlineSeconds,
		},
		Status: appsv1.DeploymentStatus{
			ObservedGeneration: status.ObservedGeneration, Replicas: status.Replicas, UpdatedReplicas: status.UpdatedReplicas,
			ReadyReplicas: status.ReadyReplicas, AvailableReplicas: status.AvailableReplicas,
			Conditions: redactEach(status.Conditions, func(c appsv1.DeploymentCondition) appsv1.DeploymentCondition {
				return appsv1.DeploymentCondition{
					Type: c.Type, Status: c.Status, Reason: c.Reason, Message: podstatus.KnownPhrase(c.Message),
					LastTransitionTime: c.LastTransitionTime,
				}
			}),
		},
	}
}

func redactReplicaSet(set *appsv1.ReplicaSet, salt snapshot.Salt) *appsv1.ReplicaSet {
	spec, status := &set.Spec, &set.Status
	return &appsv1.ReplicaSet{
		Spec: appsv1.ReplicaSetSpec{
			Replicas: spec.Replicas, Selector: spec.Selector, Template: redactTemplate(&spec.Template, salt),
			MinReadySeconds: spec.MinReadySeconds,
		},
		Status: appsv1.ReplicaSetStatus{
			ObservedGeneration: status.ObservedGeneration, Replicas: status.Replicas,
			ReadyReplicas: status.ReadyReplicas, AvailableReplicas: status.AvailableReplicas,
			Conditions: redactEach(status.Conditions, func(c appsv1.ReplicaSetCondition) appsv1.ReplicaSetCondition {
				return appsv1.ReplicaSetCondition{
					Type: c.Type, Status: c.Status, Reason: c.Reason, Message: podstatus.KnownPhrase(c.Message),
					LastTransitionTime: c.LastTransitionTime,
				}
			}),
		},
	}
}

func redactReplicationController(rc *corev1.ReplicationController, salt snapshot.Salt) *corev1.ReplicationController {
	kept := &corev1.ReplicationController{
		Spec: corev1.ReplicationControllerSpec{Replicas: rc.Spec.Replicas, Selector: rc.Spec.Selector},
		Status: corev1.ReplicationControllerStatus{
			Replicas: rc.Status.Replicas, ReadyReplicas: rc.Status.ReadyReplicas,
			Conditions: redactEach(rc.Status.Conditions,
				func(c corev1.ReplicationControllerCondition) corev1.ReplicationControllerCondition {
					return corev1.ReplicationControllerCondition{
						Type: c.Type, Status: c.Status, Reason: c.Reason, Message: podstatus.KnownPhrase(c.Message),
						LastTransitionTime: c.LastTransitionTime,
					}
				}),
		},
	}
	if rc.Spec.Template != nil {
		kept.Spec.Template = new(redactTemplate(rc.Spec.Template, salt))
	}
	return kept
}

func redactStatefulSet(set *appsv1.StatefulSet, salt snapshot.Salt) *appsv1.StatefulSet {
	spec, status := &set.Spec, &set.Status
	return &appsv1.StatefulSet{
		Spec: appsv1.StatefulSetSpec{
			Replicas: spec.Replicas, Selector: spec.Selector, Template: redactTemplate(&spec.Template, salt), ServiceName: spec.ServiceName,
			RevisionHistoryLimit: spec.RevisionHistoryLimit,
			PodManagementPolicy:  spec.PodManagementPolicy, UpdateStrategy: spec.UpdateStrategy,
			Ordinals: spec.Ordinals, MinReadySeconds: spec.MinReadySeconds,
			VolumeClaimTemplates: redactEach(spec.VolumeClaimTemplates,
				func(claim corev1.PersistentVolumeClaim) corev1.PersistentVolumeClaim {
					kept := corev1.PersistentVolumeClaim{Spec: redactClaimSpec(&claim.Spec)}
					copyHarmlessMetadata(&kept, &claim)
					return kept
				}),
		},
		Status: appsv1.StatefulSetStatus{
			ObservedGeneration: status.ObservedGeneration, Replicas: status.Replicas, ReadyReplicas: status.ReadyReplicas,
			AvailableReplicas: status.AvailableReplicas, CurrentReplicas: status.CurrentReplicas, UpdatedReplicas: status.UpdatedReplicas,
			CurrentRevision: status.CurrentRevision, UpdateRevision: status.UpdateRevision,
		},
	}
}

func redactDaemonSet(set *appsv1.DaemonSet, salt snapshot.Salt) *appsv1.DaemonSet {
	spec, status := &set.Spec, &set.Status
	return &appsv1.DaemonSet{
		Spec: appsv1.DaemonSetSpec{
			Selector: spec.Selector, Template: redactTemplate(&spec.Template, salt),
			UpdateStrategy: spec.UpdateStrategy, MinReadySeconds: spec.MinReadySeconds,
			RevisionHistoryLimit: spec.RevisionHistoryLimit,
		},
		Status: appsv1.DaemonSetStatus{
			ObservedGeneration: status.ObservedGeneration, DesiredNumberScheduled: status.DesiredNumberScheduled,
			CurrentNumberScheduled: status.CurrentNumberScheduled, UpdatedNumberScheduled: status.UpdatedNumberScheduled,
			NumberReady: status.NumberReady, NumberAvailable: status.NumberAvailable, NumberMisscheduled: status.NumberMisscheduled,
		},
	}
}

// redactRevision keeps a revision's data only if it is a template.
func redactRevision(revision *appsv1.ControllerRevision, salt snapshot.Salt) *appsv1.ControllerRevision {
	kept := &appsv1.ControllerRevision{Revision: revision.Revision}
	if data, isTemplate := podspec.RevisionDataOf(revision); isTemplate {
		data.Spec.Template = redactTemplate(&data.Spec.Template, salt)
		// What has just been decoded can be encoded.
		kept.Data.Raw, _ = json.Marshal(data, object.Sparse)
	}
	return kept
}

func redactJobSpec(spec *batchv1.JobSpec, salt snapshot.Salt) batchv1.JobSpec {
	return batchv1.JobSpec{
		Parallelism: spec.Parallelism, Completions: spec.Completions, CompletionMode: spec.CompletionMode, Suspend: spec.Suspend,
		Selector: spec.Selector, ManualSelector: spec.ManualSelector, Template: redactTemplate(&spec.Template, salt),
		PodReplacementPolicy: spec.PodReplacementPolicy, PodFailurePolicy: spec.PodFailurePolicy, ManagedBy: spec.ManagedBy,
		BackoffLimit: spec.BackoffLimit, BackoffLimitPerIndex: spec.BackoffLimitPerIndex, ActiveDeadlineSeconds: spec.ActiveDeadlineSeconds,
	}
}

func redactJob(job *batchv1.Job, salt snapshot.Salt) *batchv1.Job {
	status := &job.Status
	return &batchv1.Job{Spec: redactJobSpec(&job.Spec, salt), Status: batchv1.JobStatus{
		Active: status.Active, Succeeded: status.Succeeded, Failed: status.Failed, CompletedIndexes: status.CompletedIndexes,
		FailedIndexes: status.FailedIndexes, StartTime: status.StartTime, CompletionTime: status.CompletionTime,
		Conditions: redactEach(status.Conditions, func(c batchv1.JobCondition) batchv1.JobCondition {
			return batchv1.JobCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, LastTransitionTime: c.LastTransitionTime}
		}),
	}}
}

func redactCronJob(cron *batchv1.CronJob, salt snapshot.Salt) *batchv1.CronJob {
	spec := &cron.Spec
	return &batchv1.CronJob{Spec: batchv1.CronJobSpec{
		Schedule: spec.Schedule, ConcurrencyPolicy: spec.ConcurrencyPolicy, Suspend: spec.Suspend,
		JobTemplate: batchv1.JobTemplateSpec{Spec: redactJobSpec(&spec.JobTemplate.Spec, salt)},
	}}
}
