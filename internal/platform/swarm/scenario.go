package swarm

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/platform/swarm/placement"
)

// builder turns the inputs into one scenario.
type builder struct {
	*Inputs
	scenario   *model.Scenario
	nodesByID  map[string]*model.Node
	tenancy    placement.Tenancy
	tasksOf    map[string][]*task // by service ID
	volumeUses map[string]map[string]volumeUse
	// labelKeys and platforms are those that some node has.
	labelKeys, platforms []string
	// lastPass is a time after which the scheduler is known to have tried every task in its queue.
	lastPass time.Time
	notes    note.List
}

// Scenario returns the swarm with the stack deployed over it. Pooled nodes are
// those that NodePools describe.
func (in *Inputs) Scenario(pooled []*model.Node, policy *model.Policy) (*model.Scenario, error) {
	b := &builder{
		Inputs: in, scenario: &model.Scenario{
			Keys: policy.Keys(model.SwarmLabels), Policy: policy, Behaviour: behaviour, NodesBefore: map[string]*model.Node{},
		},
		nodesByID: map[string]*model.Node{}, tasksOf: map[string][]*task{},
	}
	in.planned = map[*model.Workload]*service{}
	b.notes.Add(in.notes.All...)
	b.addNodes(pooled)
	b.tenancy = placement.NewTenancy(policy, in.withSpareNodes(b.scenario.Nodes))
	for _, t := range slices.SortedFunc(maps.Values(in.tasks), func(a, b *task) int {
		return cmp.Or(cmp.Compare(a.slot, b.slot), cmp.Compare(a.id, b.id))
	}) {
		b.tasksOf[t.serviceID] = append(b.tasksOf[t.serviceID], t)
		if t.tried && t.slot != 0 && t.created.After(b.lastPass) {
			b.lastPass = t.created
		}
	}
	if len(in.services) > 0 && len(in.tasks) == 0 {
		b.notes.Add(note.PodsMissing.New("the inputs hold services but no tasks, " +
			"so every service is planned as if none of it were running"))
	}
	b.volumeUses = b.findVolumeUses()
	intended, err := b.stackServices()
	if err != nil {
		return nil, err
	}
	b.notes.Add(in.stackFiles.AsOne(in.stack).StrayBlocks()...)
	in.matchSavedFingerprints(intended)
	if err := b.addWorkloads(intended); err != nil {
		return nil, err
	}
	b.checkPolicy()
	b.scenario.Notes = b.notes.All
	return b.scenario, nil
}

// note adds a note about a service. Its message calls the service "it".
func (b *builder) note(w *model.Workload, kind *note.Kind, message string) {
	b.notes.Add(kind.New("%s", message).Of(w.Subject()))
}

func (b *builder) addNodes(pooled []*model.Node) {
	platforms := map[string]bool{}
	for _, n := range b.distinctNodes(pooled) {
		b.scenario.Nodes = append(b.scenario.Nodes, n.Node)
		if n.Edited && n.before != nil {
			b.scenario.NodesBefore[n.Name] = n.before
		}
		if n.oldEngine {
			b.scenario.NoteIfStalled = new(note.SchedulerMayHang.New("its spread over these uneven groups can send the scheduler of " +
				"Docker 20.10, and of other engines from before mid-2025, into an endless loop that stops all scheduling"))
		}
		b.nodesByID[cmp.Or(n.id, n.Name)] = n.Node // a NodePool's node has no ID
		platforms[n.Facts[placement.OSFact]+"/"+n.Facts[placement.ArchFact]] = true
	}
	b.labelKeys = labelKeys(b.scenario.Nodes)
	b.platforms = slices.Sorted(maps.Keys(platforms))
}

func (b *builder) addWorkloads(intended []*service) error {
	replaced := map[string]bool{}
	for _, s := range intended {
		replaced[s.name] = true
	}
	add := func(w *model.Workload, err error) error {
		b.scenario.Workloads = append(b.scenario.Workloads, w)
		return err
	}
	liveIDs, published := map[string]bool{}, publishedPorts{}
	for _, live := range b.services {
		liveIDs[live.id] = true
		if !slices.Contains(b.pruned, live.name) {
			published.add(live)
		}
		if !replaced[live.name] {
			if err := add(b.workload(live, live, "")); err != nil {
				return err
			}
		}
	}
	for _, s := range intended {
		live := b.liveService(s.name)
		rejection := validate(s, live, published)
		if rejection == "" {
			if live != nil {
				published.remove(live)
			}
			published.add(s)
		}
		if err := add(b.workload(s, live, rejection)); err != nil {
			return err
		}
		b.warnOfUnnamedStack(s)
	}
	for _, id := range slices.Sorted(maps.Keys(b.tasksOf)) {
		if !liveIDs[id] {
			if w := b.orphans(id); len(w.Replicas) > 0 {
				b.scenario.Workloads = append(b.scenario.Workloads, w)
			}
		}
	}
	return nil
}

func (b *builder) warnOfUnnamedStack(s *service) {
	suffix := "_" + s.name
	for _, live := range b.services {
		if stack, prefixed := strings.CutSuffix(live.name, suffix); prefixed && s.stack == "" {
			b.notes.AddOnce(stack, note.UnnamedStack.New("the swarm has a service %s; "+
				"to plan an update of it rather than a new service, add --stack %s", live.name, stack))
		}
	}
}
