package read

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/digest"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// putController completes a controller with what all kinds have, and stores it. A file's remembers the cluster's version.
func (r documentReader) putController(obj metav1.Object, template *corev1.PodTemplateSpec, c *store.Controller) error {
	c.ID = object.ID{Kind: r.doc.Kind, Ref: object.RefOf(obj)}
	c.Owner = object.OwnerOf(obj)
	c.At = r.doc.Start
	c.Order, c.UID = int32(r.store.Added), obj.GetUID()
	c.FromFile, c.Deleting = r.origin == store.FromFile, obj.GetDeletionTimestamp() != nil
	if !c.FromFile && c.Owner.Kind == "" {
		c.HelmRelease = object.HelmReleaseOf(obj)
	}
	c.Recreated = c.FromFile && object.IsRecreated(obj)
	c.TemplatePointer = cmp.Or(c.TemplatePointer, "/spec/template")
	c.Revision = annotatedNumber(obj, "deployment.kubernetes.io/revision")
	c.SizedFor = annotatedNumber(obj, "deployment.kubernetes.io/desired-replicas")
	c.SizedWithin = annotatedNumber(obj, "deployment.kubernetes.io/max-replicas")
	c.Created = obj.GetCreationTimestamp().Unix()
	if err := r.checkCount("/spec/replicas", c.Replicas); err != nil {
		return err
	}
	if err := r.checkBlockPlace(template, c.TemplatePointer); err != nil {
		return err
	}
	template.Namespace = c.Namespace
	if c.FromFile {
		r.completeApplied(c, template)
	} else {
		r.completeExisting(c, template)
	}
	r.store.Controllers.Put(c.ID, c)
	return nil
}

// completeApplied gives a file's controller its template, and the cluster's version of it.
func (r documentReader) completeApplied(c *store.Controller, template *corev1.PodTemplateSpec) {
	pruned := r.prune(template)
	c.Tie = tieOf(template.Annotations, template.Spec.Volumes)
	c.ServiceAccount, c.RestartPolicy = serviceAccountOf(&template.Spec), template.Spec.RestartPolicy
	// A Job that is recreated runs again from the start, whatever became of the last one.
	if previous, found := r.store.Controllers.Get(c.ID); found && (c.Kind != object.Job || !c.Recreated) {
		c.Live = previous.Live
		if !previous.FromFile {
			c.Live = previous
		}
	}
	if c.Live != nil {
		c.Merge, _ = r.store.Merges.Get(c.ID)
	}
	if c.Kind == object.Job && c.Live != nil {
		keepJobLabels(template, c.Live)
	}
	r.findGatedFields(c, template)
	r.validateTemplate(c, template)
	keepConfigMaps(c, pruned)
	c.WritesHostPath = podspec.WritesHostPath(&template.Spec)
	c.Template = podspec.Compacted(pruned)
	r.store.RecordSelectedKeys(store.SelectedKeysOf(&pruned.Spec))
	c.OnlyVaries = r.onlyVaries(c, template)
	if c.Merge != nil {
		c.Merge.Unchecked = uncheckedParts(c.Merge.Record.Unseen(), &template.Spec)
	}
	r.store.IdentifyApplied(c, template)
	if c.Merge != nil && c.Merge.Unchecked != nil && c.SameTemplate(c.Live) {
		c.Merge.Unchecked = nil
	}
	c.Kept = document.Keep(r.doc)
}

// completeExisting gives a controller of the cluster's its template. The documents are many and seldom needed, so they are packed.
func (r documentReader) completeExisting(c *store.Controller, template *corev1.PodTemplateSpec) {
	doc, isRevision := r.doc, c.Kind == object.ReplicaSet && c.Owner.Kind != ""
	if isRevision {
		// No file is merged into it and no fix edits it, so only its spec is read again.
		r.revision = doc.FromMember("spec", r.revision.JSON)
		doc = &r.revision
	}
	kept, meta := r.packer.Pack(doc), &template.ObjectMeta
	if c.Retired() {
		c.Kept, c.GivenSelector = kept, nil
		c.Template = podspec.Deferred(meta, func() *corev1.PodTemplateSpec { return templateIn(kept) })
		c.Identity = r.store.IdentifyExisting(meta, false, kept, c.TemplatePointer)
		return
	}
	summary := r.summary
	if summary == nil {
		summary = r.summarize(&template.Spec, digest.OfText(r.doc.Value(c.TemplatePointer+"/spec")))
	}
	c.Template, c.ServiceAccount, c.RestartPolicy = summary.pruned.WithMetadata(meta), summary.serviceAccount, summary.restartPolicy
	c.Tie = tieOf(meta.Annotations, summary.localVolumes)
	r.store.RecordSelectedKeys(summary.selectedKeys)
	r.markInUse(summary.features)
	r.walkOwnGatedFields(c)
	holdsSecrets := summary.holdsSecrets || podspec.MetadataHoldsSecrets(meta, &r.secrets)
	c.Kept, c.Identity = kept, r.store.IdentifyExisting(meta, holdsSecrets, kept, c.TemplatePointer)
	c.PrepareToCompare(r.doc, meta.Labels, summary.textDigest)
	if !isRevision {
		r.store.LiveObjects.Put(c.ID, kept)
	}
}

// templateSpecPointer leads to the pod's spec in every kind of controller but a CronJob.
const templateSpecPointer = "/spec/template/spec"

// templateIn returns as much of a retired ReplicaSet's template as can be read. The API server wrote it, and it makes no pods.
func templateIn(kept *document.Kept) *corev1.PodTemplateSpec {
	var template corev1.PodTemplateSpec
	doc := kept.Open()
	_ = json.Unmarshal(doc.Value("/spec/template/metadata/labels"), &template.Labels)
	_ = json.Unmarshal(doc.Value(templateSpecPointer), &template.Spec, manifest.Lenient)
	return &template
}

func serviceAccountOf(spec *corev1.PodSpec) string {
	return cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default")
}

// annotatedNumber returns 0 if the annotation is absent or holds no number.
func annotatedNumber(obj metav1.Object, key string) (number int) {
	if text, found := obj.GetAnnotations()[key]; found {
		number, _ = strconv.Atoi(text)
	}
	return number
}

// prune copies what it keeps of a file's template, which is changed when its fingerprint is taken.
// The result for one of the cluster's is valid only until the next pod or template is pruned.
func (r documentReader) prune(template *corev1.PodTemplateSpec) *corev1.Pod {
	pruned := r.pruner.Prune(&template.ObjectMeta, &template.Spec)
	if r.origin == store.FromFile {
		return pruned.DeepCopy()
	}
	return pruned
}

func (r documentReader) checkCount(pointer string, count *int32) error {
	if count != nil && (*count < 0 || *count > model.MaxReplicas) {
		return r.errorAt(pointer, "must be from 0 to %d, which is berth's limit", model.MaxReplicas)
	}
	return nil
}

func (r documentReader) addDeployment() error {
	d, err := decodeObject[appsv1.Deployment](r)
	if err != nil {
		return err
	}
	rollout, err := r.deploymentRollout(&d.Spec)
	if err != nil {
		return err
	}
	c := &store.Controller{Replicas: d.Spec.Replicas, GivenSelector: d.Spec.Selector, Update: &rollout}
	c.UnknownStrategy = unknownStrategy(string(d.Spec.Strategy.Type), "Recreate")
	for _, condition := range d.Status.Conditions {
		c.PastDeadline = c.PastDeadline || condition.Reason == "ProgressDeadlineExceeded"
		c.RecordCondition(condition.Status, condition.Reason, condition.Message, condition.LastTransitionTime)
	}
	return r.putController(d, &d.Spec.Template, c)
}

func (r documentReader) addReplicaSet() error {
	rs, err := r.decodeReplicaSet()
	if err != nil {
		return err
	}
	c := &store.Controller{Replicas: rs.Spec.Replicas, GivenSelector: rs.Spec.Selector, HasStatus: rs.Status.ObservedGeneration > 0}
	for _, condition := range rs.Status.Conditions {
		c.RecordCondition(condition.Status, condition.Reason, condition.Message, condition.LastTransitionTime)
	}
	return r.putController(rs, &rs.Spec.Template, c)
}

// decodeReplicaSet leaves the pod spec of a retired one empty, as a preparer does.
func (r documentReader) decodeReplicaSet() (*appsv1.ReplicaSet, error) {
	if r.origin == store.FromCluster && r.doc.Prepared == nil && string(r.doc.Value("/spec/replicas")) == "0" {
		if spec := r.doc.Value(templateSpecPointer); spec.Kind() == '{' {
			blank := slices.Concat([]byte("{"), bytes.Repeat([]byte("\n"), bytes.Count(spec, []byte("\n"))), []byte("}"))
			without := r
			without.doc = new(*r.doc)
			without.doc.JSON = bytes.Replace(r.doc.JSON, spec, blank, 1)
			if rs, err := decodeObject[appsv1.ReplicaSet](without); err != nil || isRetired(rs) {
				return rs, err
			}
		}
	}
	return decodeObject[appsv1.ReplicaSet](r)
}

func isRetired(rs *appsv1.ReplicaSet) bool {
	c := store.Controller{ID: object.ID{Kind: object.ReplicaSet}, Owner: object.OwnerOf(rs), Replicas: rs.Spec.Replicas}
	return c.Retired()
}

func (r documentReader) addReplicationController() error {
	rc, err := decodeObject[corev1.ReplicationController](r)
	if err != nil {
		return err
	}
	template, labels := cmp.Or(rc.Spec.Template, &corev1.PodTemplateSpec{}), rc.Spec.Selector
	if len(labels) == 0 {
		labels = template.Labels
	}
	c := &store.Controller{Replicas: rc.Spec.Replicas, GivenSelector: &metav1.LabelSelector{MatchLabels: labels}}
	for _, condition := range rc.Status.Conditions {
		c.RecordCondition(condition.Status, condition.Reason, condition.Message, condition.LastTransitionTime)
	}
	return r.putController(rc, template, c)
}

func (r documentReader) addStatefulSet() error {
	set, err := decodeObject[appsv1.StatefulSet](r)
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
	return r.putController(set, &set.Spec.Template, &store.Controller{
		Replicas: spec.Replicas, GivenSelector: spec.Selector, StatefulSet: &spec, Update: &rollout,
		UnknownStrategy: unknownStrategy(string(spec.UpdateStrategy.Type), "OnDelete"),
		RevisionKey:     appsv1.ControllerRevisionHashLabelKey, RevisionValue: set.Status.UpdateRevision,
	})
}

func (r documentReader) addDaemonSet() error {
	set, err := decodeObject[appsv1.DaemonSet](r)
	if err != nil {
		return err
	}
	limits := cmp.Or(set.Spec.UpdateStrategy.RollingUpdate, &appsv1.RollingUpdateDaemonSet{})
	rollout, err := r.updateRollout(string(set.Spec.UpdateStrategy.Type), limits.MaxSurge, limits.MaxUnavailable, nil)
	if err != nil {
		return err
	}
	return r.putController(set, &set.Spec.Template, &store.Controller{
		GivenSelector: set.Spec.Selector, Update: &rollout,
		UnknownStrategy: unknownStrategy(string(set.Spec.UpdateStrategy.Type), "OnDelete"),
		LacksDaemons:    store.LacksDaemons(set),
		RevisionKey:     "pod-template-generation", RevisionValue: set.Annotations[appsv1.DeprecatedTemplateGeneration],
	})
}

func (r documentReader) addJob() error {
	job, err := decodeObject[batchv1.Job](r)
	if err != nil {
		return err
	}
	return r.putJob(job, "/spec", store.JobStateOf(job))
}

func (r documentReader) addCronJob() error {
	cron, err := decodeObject[batchv1.CronJob](r)
	if err != nil {
		return err
	}
	state := &store.JobState{Spec: cron.Spec.JobTemplate.Spec}
	if ptr.Deref(cron.Spec.Suspend, false) {
		state.Spec.Suspend = cron.Spec.Suspend
	}
	state.Due = r.store.AtPeak && !state.Suspended() && !state.ManagedElsewhere()
	state.Overlaps = cmp.Or(cron.Spec.ConcurrencyPolicy, batchv1.AllowConcurrent) == batchv1.AllowConcurrent
	return r.putJob(cron, "/spec/jobTemplate/spec", state)
}

func (r documentReader) putJob(obj metav1.Object, pointer string, state *store.JobState) error {
	if err := r.checkCount(pointer+"/parallelism", state.Spec.Parallelism); err != nil {
		return err
	}
	template := state.Spec.Template
	state.Spec.Template = corev1.PodTemplateSpec{}
	return r.putController(obj, &template, &store.Controller{Job: state, TemplatePointer: pointer + "/template"})
}

// keepJobLabels gives a file's template the labels that the server gave the cluster's, as applying it leaves them in place.
func keepJobLabels(template *corev1.PodTemplateSpec, live *store.Controller) {
	for _, key := range object.JobLabels {
		if value := live.Template.Labels()[key]; value != "" && template.Labels[key] == "" {
			template.Labels = object.WithKey(template.Labels, key, value)
		}
	}
}

// addRevision keeps the template in a ControllerRevision.
func (r documentReader) addRevision() error {
	obj, err := decodeObject[appsv1.ControllerRevision](r)
	if err != nil {
		return err
	}
	if data, isTemplate := podspec.RevisionDataOf(obj); isTemplate {
		owner, template := object.OwnerOf(obj), &data.Spec.Template
		template.Namespace = obj.Namespace
		revision := &store.Controller{ID: owner, Owner: owner, At: r.doc.Start, Revision: int(obj.Revision)}
		revision.Template = podspec.Compacted(r.prune(template))
		if r.origin == store.FromFile {
			revision.Identity = r.store.Identify(template)
		} else {
			meta := &template.ObjectMeta
			holdsSecrets := podspec.MetadataHoldsSecrets(meta, &r.secrets) || podspec.SpecHoldsSecrets(&template.Spec, &r.secrets)
			revision.Identity = r.store.IdentifyExisting(meta, holdsSecrets, r.packer.Pack(r.doc), "/data/spec/template")
		}
		r.store.Revisions.Put(object.RefOf(obj), revision)
	}
	return nil
}
