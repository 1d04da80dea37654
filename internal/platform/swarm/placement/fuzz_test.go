package placement

import (
	"reflect"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// FuzzParseConstraint holds that spaces around a constraint mean nothing, and that a node
// never meets both a constraint and its opposite.
func FuzzParseConstraint(f *testing.F) {
	for _, seed := range []string{"node.labels.zone==a", "Engine.Labels.x != y z", "node.ip==10.0.0.0/8", "node.role==manager", "a==b!=c"} {
		f.Add(seed)
	}
	node := &model.Node{
		Labels: map[string]string{"zone": "a"}, Facts: map[string]string{model.IPFact: "10.0.0.1", model.RoleFact: "manager"},
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := ParseConstraint(text)
		padded, paddedErr := ParseConstraint(" " + text + " ")
		if (err == nil) != (paddedErr == nil) || !reflect.DeepEqual(c, padded) {
			t.Fatalf("read as %+v (%v), but with spaces as %+v (%v)", c, err, padded, paddedErr)
		}
		if err != nil {
			return
		}
		admits := func(operator string) bool {
			rewritten, err := ParseConstraint(c.WrittenKey + operator + c.Values[0])
			if err != nil {
				t.Fatal(err)
			}
			rule := rewritten.Rule(model.Source{})
			return rule.Admits(node)
		}
		if admits("==") && admits("!=") {
			t.Fatal("the node meets both it and its opposite")
		}
	})
}
