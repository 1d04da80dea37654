package apply

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/json"
)

func randomJSON(random *rand.Rand, depth int) string {
	scalars := []string{
		`null`, `true`, `0`, `-7`, `1.0`, `2.5`, `1e3`, `1e-9`, `1e30`, `9223372036854775807`, `9223372036854775808`,
		`""`, `"a"`, `"<&>"`, `"\u2028\n\b"`, `"\ud800"`, "\"\xff\"", `"é"`, `{}`, `[]`,
	}
	var parts []string
	switch kind := random.IntN(4); {
	case depth == 0 || depth < 3 && kind == 0:
		for range random.IntN(4) {
			parts = append(parts, []string{`"a"`, `"b"`, `"B"`, `"é"`, `"<"`}[random.IntN(5)]+": "+randomJSON(random, depth+1))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case depth < 3 && kind == 1:
		for range random.IntN(3) {
			parts = append(parts, randomJSON(random, depth+1))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	return scalars[random.IntN(len(scalars))]
}

func TestTreesAreThoseOfAPIMachinery(t *testing.T) {
	random, previous, alike := rand.New(rand.NewPCG(1, 1)), object{}, 0
	for range 5000 {
		whole := randomJSON(random, 0)
		text := []string{whole, whole[:random.IntN(len(whole))], whole + "x", "[" + whole + "]"}[max(0, random.IntN(20)-16)]
		got, want := parse([]byte(text)), object{}
		_ = json.Unmarshal([]byte(text), &want)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%s is read as %#v, want %#v", text, got, want)
		}
		if encoded, _ := json.Marshal(want); string(encode(got)) != string(encoded) {
			t.Fatalf("%s is written as %s, want %s", text, encode(got), encoded)
		}
		if !equal(got, want) || equal(got, previous) != reflect.DeepEqual(got, previous) {
			t.Fatalf("%v is compared wrongly with itself or with %v", got, previous)
		}
		if len(got) > 0 && len(got) == len(previous) {
			alike++
		}
		previous = got
	}
	if alike < 300 {
		t.Errorf("only %d trees were compared with one of their size", alike)
	}
}

func TestIsServerSideAgreesWithTheRecord(t *testing.T) {
	for metadata, want := range map[string]bool{
		"": false, lastApplied(t, "{}"): false, managers("helm", "Update", "{}"): false, managers("kubectl", "Apply", "{}"): true,
		`annotations: {berth/applied: '{"method": "server-side"}'}`: true,
	} {
		live := withSpec(t, metadata, "{}")
		if IsServerSide(live) != want || want != (RecordOf(live, nil).Method == ServerSide) {
			t.Errorf("%s is taken to be applied server-side: %v", live, IsServerSide(live))
		}
	}
}
