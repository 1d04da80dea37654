// Package podshape turns a pod into a model.Template: it has the pod admitted, and converts all that bears on its placement.
package podshape

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/platform/kube/devices"
	"github.com/berth-scheduler/berth/internal/platform/kube/dryrun"
	"github.com/berth-scheduler/berth/internal/platform/kube/inject"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/schedconfig"
	"github.com/berth-scheduler/berth/internal/platform/kube/storage"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
)

// Input is what a pod's template depends on besides the pod.
type Input struct {
	Objects   *store.Store
	Version   store.Version
	Scheduler *schedconfig.Config
	// NamespaceLabels holds the labels of every namespace that an affinity may select.
	NamespaceLabels map[string]map[string]string
	Volumes         *storage.Binder
	DryRun          *dryrun.Result
	// Devices may be nil. Every pod that claims some then gets a note.
	Devices *devices.Catalog
}

// Builder makes templates. It is for one goroutine; Clone gives another its own.
type Builder struct {
	store           *store.Store
	version         store.Version
	scheduler       *schedconfig.Config
	namespaceLabels map[string]map[string]string
	volumes         *storage.Binder
	dryRun          *dryrun.Result
	devices         *devices.Catalog

	// servicesByLabel holds each Service's selector under one of its labels.
	servicesByLabel map[serviceLabel][]model.Term
	templates       map[*store.SharedPod]*model.Template
	// revisionsOf holds the ControllerRevisions by owner.
	revisionsOf map[object.ID][]*store.Controller
	// injectors is worked out when the first new pod needs it.
	injectors *inject.Cluster
	views     *views
	parts     *sharedParts
}

// views is memory for an existing pod, its template, a new pod and its document. They are looked at one after another and not kept.
type views struct {
	pod, template, newPod corev1.Pod
	opener                document.Opener
}

// New returns a builder that has made no template yet.
func New(in Input) *Builder {
	b := &Builder{
		store:           in.Objects,
		version:         in.Version,
		scheduler:       in.Scheduler,
		namespaceLabels: in.NamespaceLabels,
		volumes:         in.Volumes,
		dryRun:          in.DryRun,
		devices:         in.Devices,
		templates:       map[*store.SharedPod]*model.Template{},
		revisionsOf:     in.Objects.RevisionsByOwner(),
		views:           &views{},
		parts:           &sharedParts{},
	}
	b.IndexServices(in.Objects.Services.Values)
	return b
}

// Clone returns a builder whose templates share this one's claims and volumes, and which never changes this one.
func (b *Builder) Clone() *Builder { return b.cloneWith(b.volumes.Clone()) }

// Scratch returns a builder for templates that are only compared, and never placed. They share no claim with this one's.
func (b *Builder) Scratch() *Builder { return b.cloneWith(b.volumes.Scratch()) }

func (b *Builder) cloneWith(volumes *storage.Binder) *Builder {
	clone := *b
	clone.volumes = volumes
	clone.views, clone.parts = &views{}, &sharedParts{}
	clone.dryRun = b.dryRun.Scratch()
	clone.templates = map[*store.SharedPod]*model.Template{}
	if b.injectors != nil {
		clone.injectors = b.injectors.Clone()
	}
	return &clone
}

// Revised returns a builder for objects that differ from this one's only in their nodes and in the files' controllers.
// It keeps what this one has made of Services, revisions and injectors, and never changes this one.
func (b *Builder) Revised(objects *store.Store, dryRun *dryrun.Result) *Builder {
	revised := b.Clone()
	revised.store, revised.dryRun = objects, dryRun
	return revised
}

// Volumes returns the binder.
func (b *Builder) Volumes() *storage.Binder { return b.volumes }

// SetVolumes replaces the binder, for a caller whose volumes change.
func (b *Builder) SetVolumes(volumes *storage.Binder) { b.volumes = volumes }

// Devices returns the catalog, which may be nil.
func (b *Builder) Devices() *devices.Catalog { return b.devices }

// PodTemplate returns the template of a pod in the store. Pods with one SharedPod get the same pointer.
func (b *Builder) PodTemplate(pod *store.Pod) *model.Template {
	template := b.templates[pod.Shared]
	if template == nil {
		template = b.BuildPodTemplate(pod)
		b.templates[pod.Shared] = template
	}
	return template
}
