package controlplane

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// deploymentController keeps a number of interchangeable replicas, as a ReplicaSet or a Job
// does, and shifts that number between revisions, as a Deployment does.
type deploymentController struct {
	ws *WorkloadState
	// sets are by revision, oldest first. The current one may not exist yet.
	sets    []model.Revision
	current int
	exists  bool
	// toCreate are listed replicas of the current revision that are yet to be created.
	toCreate []*Replica

	surge, unavailable int
}

func newDeploymentController(ws *WorkloadState, toCreate []*Replica) *deploymentController {
	w := ws.Workload
	c := &deploymentController{ws: ws, toCreate: toCreate, sets: slices.Clone(w.Revisions), current: w.CurrentRevision()}
	c.exists = c.current < len(c.sets)
	if !c.exists {
		c.sets = append(c.sets, model.Revision{Current: true})
	}
	c.sets[c.current].Template = w.Template
	if w.Rollout.Strategy == model.Rolling {
		c.surge = w.Rollout.Surge.Up(w.Desired)
		c.unavailable = w.Rollout.Unavailable.Down(w.Desired)
		if c.surge == 0 {
			c.unavailable = max(c.unavailable, 1)
		}
		c.unavailable = min(c.unavailable, w.Desired)
	}
	rescaled := func(set model.Revision) bool { return set.Target > 0 && set.SizedFor != w.Desired }
	if w.Rollout.Paused || slices.ContainsFunc(c.sets, rescaled) {
		c.scale()
	}
	return c
}

func (c *deploymentController) targetSum() (sum int) {
	for _, set := range c.sets {
		sum += set.Target
	}
	return sum
}

// scale follows a change in the desired count. It comes before any rollout, so
// changing the count and the template together first scales the old revision.
func (c *deploymentController) scale() {
	desired := c.ws.Workload.Desired
	var active []*model.Revision
	for i := range c.sets {
		if c.sets[i].Target > 0 {
			active = append(active, &c.sets[i])
		}
	}
	switch {
	case len(active) == 1:
		active[0].Target = desired
	case len(active) == 0 && c.exists:
		c.sets[c.current].Target = desired
	case len(active) > 1 && c.ws.Workload.Rollout.Strategy == model.Rolling:
		room := desired + c.surge
		if desired == 0 {
			room = 0
		}
		model.ScaleInProportion(active, room, room-c.targetSum())
	}
}

func (c *deploymentController) reconcile() {
	before := append(make([]model.Revision, 0, 4), c.sets...)
	switch rollout := c.ws.Workload.Rollout; {
	case rollout.Paused:
	case rollout.Strategy == model.Rolling:
		c.roll()
	default:
		c.recreate()
	}
	if !slices.Equal(before, c.sets) {
		c.ws.acted = true
		if t := c.ws.Trial; t.session != nil {
			was := slices.Clone(before)
			t.onRollback(func() { c.sets = was })
		}
	}
	c.ws.createEach(&c.toCreate)
	for revision := range c.sets {
		c.resize(revision)
	}
}

func (c *deploymentController) recreate() {
	if c.ws.Rollout.UnderWay {
		c.ws.awaitTerminating()
	}
	for i := range c.sets {
		if i != c.current && c.missing(i) > 0 {
			c.resize(i) // an old set that was just scaled up grows before it goes
		}
		c.sets[i].Target = 0
	}
	for _, rep := range c.ws.Replicas {
		if c.ws.Total.Alive > c.ws.ByRevision[c.current].Alive && rep.alive() && int(rep.Revision) != c.current && !rep.OnDeadNode {
			c.ws.deleteAndWait(rep)
		}
	}
	c.sets[c.current].Target = c.ws.Workload.Desired
}

// roll takes one step of a rolling update: up if the surge allows, else down.
func (c *deploymentController) roll() {
	desired, current := c.ws.Workload.Desired, &c.sets[c.current]
	if grown := min(desired, current.Target+max(0, desired+c.surge-c.targetSum())); grown != current.Target {
		current.Target = grown
		return
	}
	if c.ws.Workload.Rollout.InBatches && c.ws.ByRevision[c.current].ready < current.Target {
		return
	}
	// A new replica that is not ready uses up the allowance just as a deleted old one does.
	mustStay := desired - c.unavailable
	spare := c.targetSum() - mustStay - max(0, current.Target-c.ws.ByRevision[c.current].ready)
	if spare <= 0 {
		return
	}
	ready := 0
	for i := range c.sets {
		set := &c.sets[i]
		if i != c.current {
			unhealthy := min(spare, max(0, set.Target-c.ws.ByRevision[i].ready))
			set.Target, spare = set.Target-unhealthy, spare-unhealthy
		}
		ready += min(set.Target, c.ws.ByRevision[i].ready)
	}
	for i := range c.sets {
		if set := &c.sets[i]; i != c.current {
			healthy := min(set.Target, max(0, ready-mustStay))
			set.Target, ready = set.Target-healthy, ready-healthy
		}
	}
}

// missing is how many replicas a set has yet to make from its template.
func (c *deploymentController) missing(revision int) int {
	lacking := c.sets[revision].Target - c.ws.ByRevision[revision].Alive
	if revision == c.current {
		lacking -= len(c.toCreate) + c.ws.NeverReplaced
	}
	return lacking
}

func (c *deploymentController) resize(revision int) {
	set := &c.sets[revision]
	for c.missing(revision) > 0 && c.ws.admits(set.Template) {
		rep := c.ws.Trial.newReplica(c.ws, set.Template)
		rep.Revision, rep.Outdated = int32(revision), !set.Current
		c.ws.create(rep)
	}
	if extra := c.ws.ByRevision[revision].Alive - set.Target; extra > 0 {
		for _, rep := range c.deletionOrder(revision)[:extra] {
			c.ws.delete(rep)
		}
	}
}

// deletionOrder puts first the replicas that a ReplicaSet gives up first. Nodes
// count as crowded by the replicas of every revision.
func (c *deploymentController) deletionOrder(revision int) (replicas []*Replica) {
	together := map[engine.NodeID]int{}
	for _, rep := range c.ws.living() {
		together[rep.Node]++
		if int(rep.Revision) == revision {
			replicas = append(replicas, rep)
		}
	}
	shuffle(c.ws.Trial.random, replicas)
	unlisted := &model.Replica{Created: math.MaxInt64 / 2}
	slices.SortStableFunc(replicas, func(a, b *Replica) int {
		listedA, listedB := cmp.Or(a.Listed, unlisted), cmp.Or(b.Listed, unlisted)
		// Ages are compared so roughly that those of one rollout usually tie.
		const sameAge = 24 * 60 * 60
		return cmp.Or(
			model.FalseFirst(a.Node != NoNode, b.Node != NoNode), model.FalseFirst(a.Ready, b.Ready),
			cmp.Compare(listedA.DeletionCost, listedB.DeletionCost), cmp.Compare(together[b.Node], together[a.Node]),
			cmp.Compare(listedB.Created/sameAge, listedA.Created/sameAge))
	})
	return replicas
}

func (c *deploymentController) status() controllerStatus {
	return controllerStatus{Desired: c.ws.Workload.Desired, Uncreated: max(0, c.missing(c.current)) + len(c.toCreate)}
}

func (c *deploymentController) handOver(spec *model.Workload) []*Replica {
	spec.Revisions = slices.Clone(c.sets)
	if !c.exists && c.sets[c.current].Target == 0 && c.ws.ByRevision[c.current].Alive == 0 {
		spec.Revisions = spec.Revisions[:c.current]
	}
	desired := c.ws.Workload.Desired
	for i := range spec.Revisions {
		spec.Revisions[i].SizedFor, spec.Revisions[i].SizedWithin = desired, desired+c.surge
	}
	return c.toCreate
}
