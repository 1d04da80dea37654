// Package run turns pods into the containers that berth up runs on one machine.
package run

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	helpers "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/api"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/manifest"
	"github.com/berth-scheduler/berth/internal/platform/kube/admit"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/podspec"
	"github.com/berth-scheduler/berth/internal/platform/kube/read"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/platform/spec"
)

// Runnables gathers what placement has no use for, and running a pod does.
type Runnables struct {
	reader *read.Reader
	store  *store.Store
	// data holds the keys of each ConfigMap and Secret.
	data    map[object.ID]map[string][]byte
	missing spec.Gaps
}

// NewRunnables returns an empty set, which is to be shown the same documents as the reader.
// It marks the reader's store as one for a machine with no API server.
func NewRunnables(reader *read.Reader) *Runnables {
	reader.Store().WithoutAPIServer = true
	return &Runnables{reader: reader, store: reader.Store(), data: map[object.ID]map[string][]byte{}}
}

// Add takes one document.
func (rs *Runnables) Add(doc *document.Document) error {
	keep := func(name object.Ref, binary map[string][]byte, text map[string]string) {
		data := map[string][]byte{}
		maps.Copy(data, binary)
		for key, value := range text {
			data[key] = []byte(value)
		}
		rs.data[object.ID{Kind: doc.Kind, Ref: name}] = data
	}
	switch {
	case doc.Kind == object.ConfigMap && doc.APIVersion == "v1":
		config, err := read.Decode[corev1.ConfigMap](rs.reader, doc)
		if err != nil {
			return err
		}
		keep(object.RefOf(config), config.BinaryData, config.Data)
	case doc.Kind == object.Secret && doc.APIVersion == "v1":
		secret, err := read.Decode[corev1.Secret](rs.reader, doc)
		if err != nil {
			return err
		}
		keep(object.RefOf(secret), secret.Data, secret.StringData)
	case object.KindOf(doc) == object.Service:
		rs.missing.Add("Services and cluster DNS", doc.Start.String())
	case !object.IsReadWhole(doc) && doc.Kind != "" && doc.APIVersion != api.Version:
		rs.missing.Add("objects of the kind "+doc.Kind, doc.Start.String())
	}
	return nil
}

// Set returns how to run the workloads of the inputs' scenario.
func (rs *Runnables) Set(scenario *model.Scenario) (*spec.Set, error) {
	set := &spec.Set{Pods: map[*model.Workload]*spec.Pod{}}
	for _, w := range scenario.Workloads {
		written, c, err := rs.templateOf(w)
		switch {
		case err != nil:
			return nil, err
		case w.Kind == object.CronJob:
			rs.missing.Add("CronJobs, which are not run", w.Name)
		case written == nil:
			rs.missing.Add("pods that were read back from a cluster, which are not run", w.Name)
		default:
			set.Pods[w] = (&runnable{Runnables: rs, workload: w, written: written, controller: c}).pod()
		}
	}
	set.NotProvided = rs.missing.List()
	return set, nil
}

// templateOf reads a pod again in full, since the inputs keep only what bears on placement.
func (rs *Runnables) templateOf(w *model.Workload) (*corev1.PodTemplateSpec, *store.Controller, error) {
	name := object.IDOfWorkload(w)
	if pod, found := rs.store.Pods.Get(name.Ref); w.Kind == object.Pod && found && pod.Shared != nil && pod.Shared.Doc != nil {
		var whole corev1.Pod
		err := json.Unmarshal(pod.Shared.Doc.JSON, &whole, manifest.Lenient)
		return &corev1.PodTemplateSpec{ObjectMeta: whole.ObjectMeta, Spec: whole.Spec}, nil, err
	}
	c, found := rs.store.Controllers.Get(name)
	if !found || c.Kept == nil || w.Template == nil {
		return nil, nil, nil
	}
	template := &corev1.PodTemplateSpec{}
	if text := c.Doc().Value(c.TemplatePointer); text != nil {
		return template, c, json.Unmarshal(text, template, manifest.Lenient)
	}
	return template, c, nil
}

// runnable is the conversion of one workload's pod.
type runnable struct {
	*Runnables
	workload   *model.Workload
	written    *corev1.PodTemplateSpec
	controller *store.Controller // nil for a bare pod
	result     spec.Pod
	// obstacle keeps every container from starting.
	obstacle string
	// consumed is all that was taken from ConfigMaps and Secrets.
	consumed [][]byte
}

func (r *runnable) lacks(what string) { r.missing.Add(what, r.workload.Name) }

func (r *runnable) pod() *spec.Pod {
	admitted := r.workload.Template
	if admitted == nil {
		admitted = r.workload.Replicas[0].Template
	}
	// This also fills in the API server's defaults.
	fingerprint := podspec.Fingerprint(r.written)
	written, p := &r.written.Spec, &r.result
	p.Labels = admitted.Shape.Labels
	p.Annotations = r.written.Annotations
	p.QoS = admitted.QoS
	p.HostNetwork = written.HostNetwork
	p.Grace = duration(*written.TerminationGracePeriodSeconds)
	p.Restart.On = map[corev1.RestartPolicy]spec.Condition{
		corev1.RestartPolicyOnFailure: spec.OnFailure, corev1.RestartPolicyNever: spec.Never,
	}[written.RestartPolicy]
	r.takeAdmittedResources(admitted)
	r.addJob()
	r.addVolumes()
	var resources []spec.Resources
	for c := range admit.Containers(written) {
		role := spec.Main
		if len(p.Containers) < len(written.InitContainers) {
			role = spec.Init
			if podspec.IsSidecar(c) {
				role = spec.Sidecar
			}
		}
		p.Containers = append(p.Containers, r.container(c, role))
		resources = append(resources, resourcesIn(c.Resources))
	}
	if written.HostPID || written.HostIPC || written.ShareProcessNamespace != nil ||
		written.HostAliases != nil || written.DNSConfig != nil {
		r.lacks("hostPID, hostIPC, shareProcessNamespace, hostAliases and dnsConfig")
	}
	if written.ActiveDeadlineSeconds != nil {
		r.lacks("activeDeadlineSeconds")
	}
	obstacles := ""
	for _, c := range p.Containers {
		obstacles += c.Obstacle
	}
	p.Fingerprint = fingerprint + spec.Digest(resources) + spec.Digest(r.consumed) + obstacles
	return p
}

func duration[T int32 | int64](count T) time.Duration {
	return time.Duration(min(int64(count), 1<<31)) * time.Second
}

// takeAdmittedResources applies what admission decided, and sizes the pod's own cgroup as the kubelet does.
func (r *runnable) takeAdmittedResources(admitted *model.Template) {
	pod := &corev1.Pod{Spec: r.written.Spec}
	unlimited := map[corev1.ResourceName]bool{}
	for c := range admit.Containers(&pod.Spec) {
		if at := slices.IndexFunc(admitted.Containers, func(other model.Container) bool { return other.Name == c.Name }); at >= 0 {
			c.Resources.Requests = listOf(admitted.Containers[at].Requests)
			c.Resources.Limits = listOf(admitted.Containers[at].Limits)
		}
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			unlimited[name] = unlimited[name] || manifest.Amount(name, c.Resources.Limits[name]) == 0
		}
	}
	limits := helpers.PodLimits(pod, helpers.PodResourcesOptions{})
	maps.DeleteFunc(limits, func(name corev1.ResourceName, _ resource.Quantity) bool {
		_, shared := cmp.Or(pod.Spec.Resources, &corev1.ResourceRequirements{}).Limits[name]
		return unlimited[name] && !shared
	})
	requests := admitted.Shape.Requests
	r.result.Resources = spec.Resources{
		Requests: spec.Amounts{
			CPU: requests.Of(model.CPU), Memory: requests.Of(model.Memory), Storage: requests.Of(model.EphemeralStorage),
		},
		Limits: amountsIn(limits),
	}
}

func listOf(quantities []model.Quantity) corev1.ResourceList {
	list := corev1.ResourceList{}
	for _, q := range quantities {
		list[corev1.ResourceName(q.Resource)], _ = resource.ParseQuantity(q.Text) // it was written from a quantity
	}
	return list
}

func amountsIn(list corev1.ResourceList) spec.Amounts {
	of := func(name corev1.ResourceName) int64 { return manifest.Amount(name, list[name]) }
	return spec.Amounts{CPU: of(corev1.ResourceCPU), Memory: of(corev1.ResourceMemory), Storage: of(corev1.ResourceEphemeralStorage)}
}

func resourcesIn(given corev1.ResourceRequirements) spec.Resources {
	return spec.Resources{Requests: amountsIn(given.Requests), Limits: amountsIn(given.Limits)}
}

func (r *runnable) addJob() {
	if r.controller == nil || r.controller.Job == nil {
		return
	}
	job := &r.controller.Job.Spec
	r.result.Job = &spec.Job{
		Completions: int(ptr.Deref(job.Completions, -1)), Parallelism: r.workload.Desired,
		BackoffLimit: int(ptr.Deref(job.BackoffLimit, 6)),
		Indexed:      r.controller.Job.Indexed(),
	}
	if job.ActiveDeadlineSeconds != nil || job.PodFailurePolicy != nil || job.SuccessPolicy != nil || job.BackoffLimitPerIndex != nil {
		r.lacks("a Job's deadline, and its success and failure policies")
	}
}
