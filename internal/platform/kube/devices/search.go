package devices

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/klog/v2"

	"github.com/berth-scheduler/berth/internal/core/mapkey"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// search is one question for the library: which devices some claims get on a node.
type search struct {
	node   *model.Node
	pools  []*pool
	claims []*resourcev1.ResourceClaim
	// taken holds the devices of those pools that other claims use.
	taken []takenDevice
}

type takenDevice struct {
	*model.AllocatedDevice
	// pool is a position in search.pools.
	pool int
}

// answer is what the library found for one search, and so for any with the same key.
type answer struct {
	// results is nil unless every claim has its devices. It names the node and the pools of the first search.
	results []resourcev1.AllocationResult
	node    string
	pools   []*pool
	score   int32
	err     error
}

func (c *Catalog) newSearch(query model.DeviceQuery, claims []*resourcev1.ResourceClaim) *search {
	s := &search{node: query.Node, pools: c.pools.reachedBy(query.Node), claims: claims}
	take := func(allocations []*model.DeviceAllocation, node string) {
		for _, allocation := range allocations {
			for i := range allocation.Devices {
				device := &allocation.Devices[i]
				if device.Node != node || device.AdminAccess {
					continue
				}
				if at := indexOfPool(s.pools, device.Driver, device.Pool); at >= 0 {
					s.taken = append(s.taken, takenDevice{device, at})
				}
			}
		}
	}
	take(query.OnNode, query.Node.Name)
	take(query.OnNetwork, "")
	return s
}

func indexOfPool(pools []*pool, driver, name string) int {
	return slices.IndexFunc(pools, func(p *pool) bool { return p.name == name && p.driver == driver })
}

// addKey adds all that the answer depends on besides the claims. It has neither the node's name nor those of its
// own pools, so like nodes with the same devices taken share an answer.
func (s *search) addKey(key mapkey.Key, reads attributeReads) mapkey.Key {
	key = key.Number(int64(len(s.pools)))
	for _, p := range s.pools {
		digest := p.digest
		if !reads.all {
			digest = p.digestFor(reads)
		}
		key = append(key, digest[:]...)
		for _, rule := range p.reach {
			key = key.Flag(rule.Admits(s.node))
		}
	}
	taken := make([]string, len(s.taken))
	for i, device := range s.taken {
		part := make(mapkey.Key, 0, 64).Number(int64(device.pool)).Text(device.Name).Flag(device.Share)
		for _, amount := range device.Consumed {
			part = part.Text(string(amount.Resource)).Text(amount.Text)
		}
		taken[i] = string(part)
	}
	slices.Sort(taken)
	return key.Texts(taken)
}

// run asks the library, and remembers nothing.
func (c *Catalog) run(s *search) *answer {
	var published []*resourcev1.ResourceSlice
	for _, p := range s.pools {
		published = append(published, p.slices...)
	}
	ctx := &stepLimit{Context: klog.NewContext(context.Background(), klog.Logger{}), left: c.mostSteps}
	found := &answer{node: s.node.Name, pools: s.pools}
	library, err := structured.NewAllocator(ctx, c.features, s.allocatedState(c.features), c.classes, published, c.expressions())
	if err == nil {
		node := &corev1.Node{}
		node.Name, node.Labels = s.node.Name, s.node.Labels
		found.results, err = library.Allocate(ctx, node, s.claims)
	}
	found.err = err
	if ctx.left < 0 {
		found.results, found.err = nil, errTooManySteps
	}
	for i := range found.results {
		found.score += scoreOf(&s.claims[i].Spec, &found.results[i])
	}
	return found
}

func (s *search) allocatedState(features structured.Features) structured.AllocatedState {
	state := structured.AllocatedState{
		AllocatedDevices:         sets.New[structured.DeviceID](),
		AllocatedSharedDeviceIDs: sets.New[structured.SharedDeviceID](),
		AggregatedCapacity:       structured.NewConsumedCapacityCollection(),
	}
	for i, device := range s.taken {
		id := structured.MakeDeviceID(device.Driver, device.Pool, device.Name)
		if !device.Share || !features.ConsumableCapacity {
			state.AllocatedDevices.Insert(id)
			continue
		}
		state.AllocatedSharedDeviceIDs.Insert(structured.MakeSharedDeviceID(id, new(types.UID(strconv.Itoa(i)))))
		if len(device.Consumed) == 0 {
			continue
		}
		consumed := map[resourcev1.QualifiedName]resource.Quantity{}
		for _, amount := range device.Consumed {
			consumed[resourcev1.QualifiedName(amount.Resource)], _ = resource.ParseQuantity(amount.Text) // a Quantity wrote it
		}
		state.AggregatedCapacity.Insert(structured.NewDeviceConsumedCapacity(id, consumed))
	}
	return state
}

// mostSteps stands in for the ten seconds after which kube-scheduler gives up on a node, since no clock may reach a decision.
const mostSteps = 1 << 20

var errTooManySteps = errors.New("timed out trying to allocate devices")

// stepLimit ends a search after so many steps. The library asks its context for an error once in each.
type stepLimit struct {
	context.Context
	left int
}

func (l *stepLimit) Err() error {
	l.left--
	if l.left < 0 {
		return errTooManySteps
	}
	return nil
}

// searchMemo holds answers by their keys. What it holds bears only on speed.
type searchMemo struct {
	mutex   sync.RWMutex
	answers map[string]*answer
}

const mostAnswers = 1 << 16

// ask is run, unless a search with this key has been run before.
func (c *Catalog) ask(key mapkey.Key, s *search) *answer {
	m := &c.searches
	m.mutex.RLock()
	found := m.answers[string(key)]
	m.mutex.RUnlock()
	if found != nil {
		return found
	}
	found = c.run(s)
	if found.err != nil && !errors.Is(found.err, errTooManySteps) && !errors.Is(found.err, structured.ErrFailedAllocationOnNode) {
		// The message names this claim and this node's device.
		return found
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.answers == nil || len(m.answers) == mostAnswers {
		m.answers = map[string]*answer{}
	}
	m.answers[string(key)] = found
	return found
}

// resultFor returns one of an answer's results as the library gives it for another search with the same key, but for
// the random IDs of shares. It shares memory with the answer.
func (a *answer) resultFor(s *search, claim int) resourcev1.AllocationResult {
	result := a.results[claim]
	result.Devices.Results = slices.Clone(result.Devices.Results)
	for i := range result.Devices.Results {
		device := &result.Devices.Results[i]
		device.Pool = s.pools[indexOfPool(a.pools, device.Driver, device.Pool)].name
	}
	if a.node != s.node.Name && soleNode(result.NodeSelector) == a.node {
		result.NodeSelector = result.NodeSelector.DeepCopy()
		result.NodeSelector.NodeSelectorTerms[0].MatchFields[0].Values[0] = s.node.Name
	}
	return result
}

// soleNode returns the node that a selector names, if it does nothing else.
func soleNode(selector *corev1.NodeSelector) string {
	if selector == nil || len(selector.NodeSelectorTerms) != 1 {
		return ""
	}
	term := selector.NodeSelectorTerms[0]
	if len(term.MatchExpressions) > 0 || len(term.MatchFields) != 1 {
		return ""
	}
	if field := term.MatchFields[0]; field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
		return field.Values[0]
	}
	return ""
}
