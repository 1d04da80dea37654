package diff

import (
	"slices"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/core/note"
	"github.com/berth-scheduler/berth/internal/core/sim"
)

// dataStore is the claims that a workload's replicas get from one template, or one of a service's local volumes.
type dataStore struct {
	owner *model.Workload
	// name starts with the word for its kind.
	name string
	// hasData is set if it holds some even before its owner has run.
	hasData bool
}

func dataStoresOf(result *sim.Result) (stores []dataStore) {
	for _, o := range result.Outcomes {
		for _, claim := range o.Workload.OwnClaims {
			stores = append(stores, dataStore{o.Workload, "claims " + claim.Name, claim.HasData})
		}
		for _, volume := range o.Workload.Volumes {
			stores = append(stores, dataStore{owner: o.Workload, name: "volume " + volume.Name})
		}
	}
	return stores
}

// without returns those of some stores that are not among others.
func without(stores, others []dataStore) []dataStore {
	type key struct{ namespace, name string }
	found := make(map[key]bool, len(others))
	for _, other := range others {
		found[key{other.owner.Namespace, other.name}] = true
	}
	return slices.DeleteFunc(slices.Clone(stores), func(s dataStore) bool { return found[key{s.owner.Namespace, s.name}] })
}

// noteDataLeftBehind finds the workloads that start empty while the change stops using other data near them.
// The files do not tell a rename from one workload that goes and another that comes, so it is a gap.
func (r *Result) noteDataLeftBehind() {
	before, after := dataStoresOf(r.before.Result), dataStoresOf(r.after.Result)
	unused := without(before, after)
	noted := map[*model.Workload]bool{}
	for _, fresh := range without(after, before) {
		w := fresh.owner
		at := slices.IndexFunc(unused, func(old dataStore) bool { return old.owner.Name == w.Name })
		if at < 0 {
			at = slices.IndexFunc(unused, func(old dataStore) bool { return old.owner.Namespace == w.Namespace })
		}
		if at < 0 || fresh.hasData || noted[w] {
			continue
		}
		noted[w] = true
		old := unused[at]
		r.Facts.Notes = append(r.Facts.Notes, note.DataLeftBehind.New(
			"%s starts with no data in the new %s, and nothing uses the %s of %s any more; "+
				"if it needs that data, keep the old name or copy the data first",
			w.Object(), fresh.name, old.name, old.owner.Object()).About(w.Subject()).At(w.Source))
	}
}
