package explain

import (
	"fmt"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// failedRule is one rule, with the nodes that it refuses.
type failedRule struct {
	model.Refusal // of the first of those nodes
	nodes         []engine.NodeID
	// index numbers the rules of one analysis in the order in which they were met.
	index int
	// alias, if set, is its name for a reader who may not see the rule.
	alias string
	words model.Vocabulary
}

// ruleKey tells one rule from another, whichever node it is met on.
type ruleKey struct {
	kind     model.RuleKind
	rule     *model.NodeRule
	taint    model.Taint
	state    model.NodeState
	port     *model.HostPort
	resource model.Resource
	claim    *model.Claim
	spread   *model.Spread
	peer     *model.PeerRule
}

// static reports whether the rule refuses its nodes whatever runs on them.
func (f *failedRule) static() bool { return isStatic(f.Refusal) }

func isStatic(r model.Refusal) bool { return r.Kind.Traits().Static || r.MissingKey }

// bindsEveryReplica reports whether the rule is static for the whole workload, and not just this replica's tie to its own node.
func (f *failedRule) bindsEveryReplica() bool { return f.static() && f.Kind != model.RuleNamedNodes }

// setByNodes reports whether the nodes impose the rule. Its Source is then that of just one of them.
func (f *failedRule) setByNodes() bool { return f.Kind.Traits().SetByNode }

// name calls the rule what its author would.
func (f *failedRule) name() string {
	if f.alias != "" {
		return f.alias
	}
	return f.explainer().name(f)
}

// located is the name with the place where the rule is written.
func (f *failedRule) located() string {
	if f.Source.File == "" || f.setByNodes() {
		return f.name()
	}
	return fmt.Sprintf("%s at %s", f.name(), f.Source)
}

func (f *failedRule) explainer() explainer { return explainerOf(&f.Refusal) }
