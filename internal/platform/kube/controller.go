package kube

import (
	"cmp"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
)

// controller is what is kept of an object that makes pods.
type controller struct {
	ownerRef
	owner    ownerRef
	at       model.Source
	order    int
	intended bool
	deleting bool
	// recreated is set if whoever deploys it deletes the cluster's version when that cannot be changed.
	recreated bool
	// overdue is set once a Deployment has passed its progress deadline.
	overdue bool
	// cannotCreate is set while its status says that a pod of its was refused.
	cannotCreate *clusterEvent
	// hasStatus is set if the inputs show a ReplicaSet's status, and lacksDaemons if a DaemonSet's counts fewer pods than it wants.
	hasStatus, lacksDaemons bool
	uid                     types.UID
	// live is the cluster's version of a controller that a file is applied over, and merge is how the two combine.
	live  *controller
	merge *merge

	replicas *int32
	selector *metav1.LabelSelector
	// template is pruned. identity stands for the whole of it.
	template *corev1.Pod
	identity
	// gatedTemplate is the whole template of a file's controller that has fields which only some releases keep.
	gatedTemplate  *corev1.PodTemplateSpec
	restartPolicy  corev1.RestartPolicy
	serviceAccount string
	// doc is the object as it was written, and templatePointer where its template is.
	doc             *document.Document
	templatePointer string

	rollout model.Rollout
	// unknownStrategy words an update strategy that berth does not know. rollout then holds the default one.
	unknownStrategy string
	// These order and size a Deployment's ReplicaSets.
	created                         int64
	revision, sizedFor, sizedWithin int
	// A StatefulSet's or DaemonSet's pods are up to date if they have this label.
	revisionKey, revisionValue string

	stateful *appsv1.StatefulSetSpec
	job      *jobState
}

// inCluster returns the version that holds the controller's status.
func (c *controller) inCluster() *controller { return cmp.Or(c.live, c) }

func (r reading) putController(object metav1.Object, template *corev1.PodTemplateSpec, c *controller) error {
	c.ownerRef = ownerRef{r.doc.Kind, refOf(object)}
	c.owner = ownerOf(object)
	c.at = r.doc.Start
	c.order, c.uid = r.added, object.GetUID()
	c.serviceAccount = cmp.Or(template.Spec.ServiceAccountName, template.Spec.DeprecatedServiceAccount, "default")
	c.intended, c.deleting = r.origin == FromFile, object.GetDeletionTimestamp() != nil
	c.recreated = c.intended && isRecreated(object)
	c.templatePointer = cmp.Or(c.templatePointer, "/spec/template")
	annotated := func(name string) int {
		number, _ := strconv.Atoi(object.GetAnnotations()["deployment.kubernetes.io/"+name])
		return number
	}
	c.revision = annotated("revision")
	c.sizedFor = annotated("desired-replicas")
	c.sizedWithin = annotated("max-replicas")
	c.created = object.GetCreationTimestamp().Unix()
	if err := r.checkCount("/spec/replicas", c.replicas); err != nil {
		return err
	}
	if err := r.checkBlockPlace(template, c.templatePointer); err != nil {
		return err
	}
	template.Namespace = c.namespace
	c.template = prune(&template.ObjectMeta, &template.Spec).DeepCopy()
	c.restartPolicy = template.Spec.RestartPolicy
	if earlier, found := r.controllers.get(c.ownerRef); found && c.intended {
		c.live = earlier.live
		if !earlier.intended {
			c.live = earlier
		}
	}
	if c.kind == kindJob && c.recreated {
		// It runs again from the start, whatever became of the last one.
		c.live = nil
	}
	if c.live != nil {
		c.merge, _ = r.merges.get(c.ownerRef)
	}
	if c.kind == kindJob && c.live != nil {
		keepJobLabels(template, c.live)
	}
	r.findGatedFields(c, template)
	r.identifyApplied(c, template)
	r.noteSelectedKeys(&c.template.Spec)
	// Dumps hold many more retired ReplicaSets than live ones.
	retired := c.kind == kindReplicaSet && c.owner.kind != "" && c.replicas != nil && *c.replicas == 0
	if !retired {
		c.doc = r.doc.Clone()
	}
	if !c.intended && !retired && (c.owner.kind == "" || c.kind != kindReplicaSet) {
		r.keepLive(c.ownerRef, c.doc.JSON)
	}
	r.controllers.put(c.ownerRef, c)
	return nil
}

func (r reading) checkCount(pointer string, count *int32) error {
	if count != nil && (*count < 0 || *count > model.MaxReplicas) {
		return r.errorAt(pointer, "must be from 0 to %d, which is berth's limit", model.MaxReplicas)
	}
	return nil
}

func (r reading) addDeployment() error {
	d, err := read[appsv1.Deployment](r)
	if err != nil {
		return err
	}
	rollout, err := r.deploymentRollout(&d.Spec)
	if err != nil {
		return err
	}
	c := &controller{replicas: d.Spec.Replicas, selector: d.Spec.Selector, rollout: rollout}
	c.unknownStrategy = unknownStrategy(string(d.Spec.Strategy.Type), "Recreate")
	for _, condition := range d.Status.Conditions {
		c.overdue = c.overdue || condition.Reason == "ProgressDeadlineExceeded"
		c.noteCondition(condition.Status, condition.Reason, condition.Message, condition.LastTransitionTime)
	}
	return r.putController(d, &d.Spec.Template, c)
}

func (r reading) addReplicaSet() error {
	rs, err := read[appsv1.ReplicaSet](r)
	if err != nil {
		return err
	}
	c := &controller{replicas: rs.Spec.Replicas, selector: rs.Spec.Selector, hasStatus: rs.Status.ObservedGeneration > 0}
	for _, condition := range rs.Status.Conditions {
		c.noteCondition(condition.Status, condition.Reason, condition.Message, condition.LastTransitionTime)
	}
	return r.putController(rs, &rs.Spec.Template, c)
}

func (r reading) addReplicationController() error {
	rc, err := read[corev1.ReplicationController](r)
	if err != nil {
		return err
	}
	template, labels := cmp.Or(rc.Spec.Template, &corev1.PodTemplateSpec{}), rc.Spec.Selector
	if len(labels) == 0 {
		labels = template.Labels
	}
	c := &controller{replicas: rc.Spec.Replicas, selector: &metav1.LabelSelector{MatchLabels: labels}}
	for _, condition := range rc.Status.Conditions {
		c.noteCondition(condition.Status, condition.Reason, condition.Message, condition.LastTransitionTime)
	}
	return r.putController(rc, template, c)
}

func (r reading) addStatefulSet() error {
	set, err := read[appsv1.StatefulSet](r)
	if err != nil {
		return err
	}
	spec := set.Spec
	spec.Template = corev1.PodTemplateSpec{}
	limits := cmp.Or(spec.UpdateStrategy.RollingUpdate, &appsv1.RollingUpdateStatefulSetStrategy{})
	rollout, err := r.updateRollout(string(spec.UpdateStrategy.Type), nil, limits.MaxUnavailable, limits.Partition)
	if err != nil {
		return err
	}
	return r.putController(set, &set.Spec.Template, &controller{
		replicas: spec.Replicas, selector: spec.Selector, stateful: &spec, rollout: rollout,
		unknownStrategy: unknownStrategy(string(spec.UpdateStrategy.Type), "OnDelete"),
		revisionKey:     appsv1.ControllerRevisionHashLabelKey, revisionValue: set.Status.UpdateRevision,
	})
}

func (r reading) addDaemonSet() error {
	set, err := read[appsv1.DaemonSet](r)
	if err != nil {
		return err
	}
	limits := cmp.Or(set.Spec.UpdateStrategy.RollingUpdate, &appsv1.RollingUpdateDaemonSet{})
	rollout, err := r.updateRollout(string(set.Spec.UpdateStrategy.Type), limits.MaxSurge, limits.MaxUnavailable, nil)
	if err != nil {
		return err
	}
	return r.putController(set, &set.Spec.Template, &controller{
		selector: set.Spec.Selector, rollout: rollout,
		unknownStrategy: unknownStrategy(string(set.Spec.UpdateStrategy.Type), "OnDelete"),
		lacksDaemons:    lacksDaemons(set),
		revisionKey:     "pod-template-generation", revisionValue: set.Annotations[appsv1.DeprecatedTemplateGeneration],
	})
}

func (r reading) addJob() error {
	job, err := read[batchv1.Job](r)
	if err != nil {
		return err
	}
	return r.putJob(job, "/spec", jobStateOf(job))
}

func (r reading) addCronJob() error {
	cron, err := read[batchv1.CronJob](r)
	if err != nil {
		return err
	}
	state := &jobState{spec: cron.Spec.JobTemplate.Spec}
	if cron.Spec.Suspend != nil && *cron.Spec.Suspend {
		state.spec.Suspend = cron.Spec.Suspend
	}
	return r.putJob(cron, "/spec/jobTemplate/spec", state)
}

func (r reading) putJob(object metav1.Object, pointer string, state *jobState) error {
	if err := r.checkCount(pointer+"/parallelism", state.spec.Parallelism); err != nil {
		return err
	}
	template := state.spec.Template
	state.spec.Template = corev1.PodTemplateSpec{}
	return r.putController(object, &template, &controller{job: state, templatePointer: pointer + "/template"})
}

// desired returns how many pods the controller wants at once, given how many it has.
func (c *controller) desired(active int) int {
	switch {
	case c.job == nil && c.merge != nil:
		return int(valueOr(c.replicas, 1))
	case c.job == nil:
		return int(*cmp.Or(c.replicas, c.inCluster().replicas, new(int32(1))))
	case c.job.managedElsewhere():
		return 0
	}
	spec, status := c.job.spec, c.inCluster().job
	parallelism := int(*cmp.Or(spec.Parallelism, new(int32(1))))
	switch {
	case status.end != nil || c.job.suspended():
		return 0
	case spec.Completions != nil:
		return max(0, min(parallelism, int(*spec.Completions-status.succeeded)-status.failedIndexes))
	case status.succeeded > 0:
		// With no count of completions, one success means that no more pods start.
		return min(parallelism, active)
	}
	return parallelism
}
