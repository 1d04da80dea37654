package document

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/go-json-experiment/json"
)

func TestDroppingSameMembersFirstChangesNoDiff(t *testing.T) {
	keys := []string{"name", "topologyKey", "spec", "a/b", "say \"so\""}
	// vary returns a value that is mostly the same as another.
	var vary func(r *rand.Rand, value any, depth int) any
	vary = func(r *rand.Rand, value any, depth int) any {
		members, isMap := value.(map[string]any)
		switch {
		case isMap || value == nil && depth < 3 && r.IntN(3) > 0:
			varied := map[string]any{}
			maps.Copy(varied, members)
			for range r.IntN(4) {
				key := keys[r.IntN(len(keys))]
				varied[key] = vary(r, varied[key], depth+1)
			}
			delete(varied, keys[r.IntN(len(keys))])
			return varied
		case r.IntN(4) == 0:
			return []any{vary(r, nil, depth+1), "item"}
		}
		return r.IntN(3)
	}
	shortened := 0
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		value := vary(r, vary(r, map[string]any{}, 0), 0)
		before, _ := json.Marshal(value, json.Deterministic(true))
		after, _ := json.Marshal(vary(r, value, 0), json.Deterministic(true))
		if got, want := Diff("x", before, after), diffOfTrees("x", before, after); got != want {
			t.Fatalf("from %s to %s the diff is\n%s\nwant\n%s", before, after, got, want)
		}
		if rest, _ := withoutSameMembers(before, after); len(rest) < len(before) {
			shortened++
		}
	}
	if shortened < 200 {
		t.Errorf("only %d documents were shortened", shortened)
	}
}
