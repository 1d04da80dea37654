package scheduler

import (
	"container/list"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/platform/kube/store"
	"github.com/berth-scheduler/berth/internal/platform/kube/watch"
)

// phase is how far a pod has come. From heldForGang to bound it has room on a node.
type phase uint8

const (
	gone           phase = iota
	otherScheduler       // it waits for another scheduler
	awaitingClaims       // its device claims are being made, or given back after an earlier attempt
	backingOff           // it backs off after an error
	queued               // it is in the queue
	heldForGang          // it is in the queue, with room held until its gang has enough members
	provisioning         // its volumes are being bound or made, or its devices reserved
	reserved             // it waits for the rest of its gang's volumes
	retryingBind         // its binding failed, and will be sent again
	binding
	bindUnknown // its binding failed, but could yet take effect
	bound
	succeeded // it only counts towards its gang
)

type pod struct {
	name name
	*watch.Pod
	variant *variant
	gang    *gang

	phase phase
	// phaseChanges counts its changes of phase, so that a late timer or answer can tell that it is late.
	phaseChanges int
	// arrival orders pods of one priority. since is when it could first be scheduled.
	arrival int
	since   time.Time

	entry   *queueEntry
	element *list.Element

	// node is where it holds room, and placedAs is the template that the engine counts there.
	node     string
	placedAs *model.Template
	// nominatedNode is the node where room is being made for it.
	nominatedNode string
	volumes       []volumeChoice
	// held is nil unless something about devices must be written before it is bound.
	held *heldDevices
	// deviceClaims are those under which it is among the claimants: all that have a name yet.
	deviceClaims []name

	failures   int
	cancelBind func()
	// boundFrom is the version that its last binding required.
	boundFrom string
	// firstVersion is the one that this state saw first, and so the last that an earlier scheduler can have known.
	firstVersion string
	firstSeenAt  time.Time
	statusReport
}

// variant is what pods share if they are alike to the scheduler.
type variant struct {
	*watch.SharedPod
	variantKey
	pods sets.Set[*pod]
}

type variantKey struct {
	signature store.Signature
	devices   watch.DeviceRequests
}

func (p *pod) enter(next phase) { p.phase, p.phaseChanges = next, p.phaseChanges+1 }

// ifSamePhase wraps a function so that it does nothing once the pod has changed phase.
func (p *pod) ifSamePhase(then func()) func() {
	steps := p.phaseChanges
	return func() {
		if p.phaseChanges == steps {
			then()
		}
	}
}

func (s *state) template(p *pod) *model.Template { return s.objects.Template(p.variant.SharedPod) }

func (s *state) shape(p *pod) *model.Shape { return s.template(p).Shape }

// serves reports whether the pod is this scheduler's to place or to explain.
func (s *state) serves(p *pod) bool { return s.DryRun || p.Scheduler == s.Name }

// setPod takes a pod's new version, or nil once it has gone.
func (s *state) setPod(key name, now *watch.Pod) {
	p := s.pods[key]
	if p != nil && (now == nil || now.UID != p.UID || now.Succeeded) {
		s.forget(p)
		p = nil
	}
	if now == nil {
		return
	}
	if p == nil {
		s.arrivals++
		p = &pod{name: key, arrival: s.arrivals, firstVersion: now.Version, firstSeenAt: s.now()}
		s.pods[key] = p
	}
	isNew, changed := p.Pod == nil, p.Pod == nil || p.Signature != now.Signature || !p.Devices.SameClaims(now.Devices)
	// A budget's status can arrive ahead of the pod that it counts as healthy.
	if now.Ready && (changed || !p.Ready) && len(s.budgets) > 0 {
		s.changes.budgets = true
	}
	// An observer's words depend on whether the pod's scheduler has answered.
	if s.observing && p.entry != nil && p.Unschedulable() != now.Unschedulable() {
		s.activate(p.entry)
	}
	requeue := changed && queued <= p.phase && p.phase <= reserved
	if requeue {
		s.withdraw(p)
		p.enter(backingOff)
		s.gangChanged(p.gang)
	}
	p.Pod = now
	if changed {
		s.classify(p)
	}
	now.Signature = p.variant.signature // like pods then share its bytes
	switch {
	case now.Succeeded && p.gang == nil:
		s.forget(p)
	case now.Succeeded:
		p.enter(succeeded)
		s.gangChanged(p.gang)
	case now.Node != "":
		s.followBound(p, changed)
	case !s.serves(p):
		p.enter(otherScheduler)
		s.nominate(p, now.Nominated)
	default:
		s.updateWaiting(p, isNew, changed, requeue)
	}
}

func (s *state) updateWaiting(p *pod, isNew, changed, requeue bool) {
	if isNew || s.observing {
		s.nominate(p, p.Nominated)
	}
	s.claimantChanged(p)
	if changed && p.node != "" {
		s.occupy(p, p.node)
	}
	switch {
	case isNew || requeue:
		s.enqueue(p)
	case p.phase == bindUnknown && p.Version != p.boundFrom:
		s.retryFailedBind(p)
	}
	// A nomination is written whatever the version, so it can arrive after it was taken back.
	if p.statusOutdated || p.Nominated != p.nominatedNode {
		s.queueStatusPatch(p)
	}
}

// followBound follows a pod that has a node, whoever gave it one.
func (s *state) followBound(p *pod, changed bool) {
	if p.Preempted {
		s.victims.Insert(p)
	}
	if p.phase == bound && !changed {
		return
	}
	s.dequeue(p)
	s.nominate(p, "")
	if changed || p.node != p.Node {
		s.occupy(p, p.Node)
	}
	s.markBound(p)
}

// markBound records that a pod's room is its own for good. It can now be preempted.
func (s *state) markBound(p *pod) {
	delete(s.provisioning, p)
	s.dropDevices(p)
	p.enter(bound)
	p.statusReport = statusReport{}
	s.changes.nodes.Insert(p.node)
	s.changes.placed = true
	s.gangChanged(p.gang)
}

func (s *state) forget(p *pod) {
	s.dequeue(p)
	s.nominate(p, "")
	s.vacate(p)
	s.dropDevices(p)
	s.declassify(p)
	p.enter(gone)
	if p.gang != nil {
		s.leaveGang(p)
	}
	delete(s.victims, p)
	delete(s.provisioning, p)
	delete(s.pods, p.name)
}

// classify gives a pod the variant and the gang of its present version.
func (s *state) classify(p *pod) {
	s.declassify(p)
	key := variantKey{p.Signature, s.deviceRequests(p)}
	if key.devices.Possible {
		p.deviceClaims = slices.DeleteFunc(slices.Clone(p.Devices.Claims), func(claim name) bool { return claim.Name == "" })
	}
	for _, claim := range p.deviceClaims {
		s.claimants.add(claim, p)
	}
	p.variant = s.variants[key]
	if p.variant == nil {
		p.variant = &variant{SharedPod: watch.NewSharedPod(key.signature, key.devices), variantKey: key, pods: sets.Set[*pod]{}}
		s.variants[key] = p.variant
		if key.devices.Possible {
			s.deviceVariants++
		}
		if p.variant.NamesWorkloads {
			s.namingWorkloads.Insert(p.variant)
		}
		for _, claim := range p.variant.Claims {
			s.variantsByClaim.add(name{Namespace: p.name.Namespace, Name: claim}, p.variant)
		}
	}
	p.variant.pods.Insert(p)
	s.joinGang(p)
}

func (s *state) declassify(p *pod) {
	v := p.variant
	if v == nil {
		return
	}
	for _, claim := range p.deviceClaims {
		s.claimants.remove(claim, p)
	}
	p.deviceClaims = nil
	delete(v.pods, p)
	if len(v.pods) == 0 {
		delete(s.variants, v.variantKey)
		if v.devices.Possible {
			s.deviceVariants--
		}
		delete(s.namingWorkloads, v)
		for _, claim := range v.Claims {
			s.variantsByClaim.remove(name{Namespace: p.name.Namespace, Name: claim}, v)
		}
	}
}

// occupy gives a pod room on a node, in place of any that it has.
func (s *state) occupy(p *pod, node string) {
	s.vacate(p)
	p.node, p.placedAs = node, s.template(p)
	s.podsByNode.add(node, p)
	s.priorities[p.placedAs.Shape.Priority]++
	if id, exists := s.cluster.Lookup(node); exists {
		s.cluster.Place(p.placedAs.Shape, id)
	}
	s.changes.placed = true
}

func (s *state) vacate(p *pod) {
	if p.node == "" {
		return
	}
	shape := p.placedAs.Shape
	if id, exists := s.cluster.Lookup(p.node); exists {
		s.cluster.Remove(shape, id)
	}
	s.podsByNode.remove(p.node, p)
	s.priorities[shape.Priority]--
	if s.priorities[shape.Priority] == 0 {
		delete(s.priorities, shape.Priority)
	}
	s.changes.noteFreed(p.node, shape)
	p.node, p.placedAs = "", nil
}

// recountOutdated recounts the pods whose claims, or whose rules' namespaces, have changed.
func (s *state) recountOutdated() {
	for v := range s.outdated {
		for p := range v.pods {
			if p.node != "" {
				s.occupy(p, p.node)
			}
		}
	}
	clear(s.outdated)
}

// nominate sets a pod's nominated node or, given none, clears it.
func (s *state) nominate(p *pod, node string) {
	if p.nominatedNode == node {
		return
	}
	if p.nominatedNode != "" {
		s.nominatedPods.remove(p.nominatedNode, p)
		if p.node != p.nominatedNode {
			s.changes.noteFreed(p.nominatedNode, s.shape(p))
		}
	}
	p.nominatedNode = node
	if node != "" {
		s.nominatedPods.add(node, p)
		s.changes.nodes.Insert(node)
		s.changes.placed = true
	}
}
