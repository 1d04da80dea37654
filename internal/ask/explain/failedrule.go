package explain

import (
	"fmt"

	"github.com/berth-scheduler/berth/internal/core/engine"
	"github.com/berth-scheduler/berth/internal/core/model"
)

// FailedRule is one rule, with the nodes that it refuses.
type FailedRule struct {
	model.Refusal // of the first of those nodes
	Nodes         []engine.NodeID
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
	devices  deviceKey
}

// Static reports whether the rule refuses its nodes whatever runs on them.
func (f *FailedRule) Static() bool { return isStatic(f.Refusal) }

func isStatic(r model.Refusal) bool {
	return r.Kind.Traits().Static || r.MissingKey || refusesForGood(r.Devices)
}

// BindsEveryReplica reports whether the rule is static for the whole workload, and not just this replica's tie to its own node.
func (f *FailedRule) BindsEveryReplica() bool { return f.Static() && f.Kind != model.RuleNamedNodes }

// SetByNodes reports whether the nodes impose the rule. Its Source is then that of just one of them.
func (f *FailedRule) SetByNodes() bool { return f.Kind.Traits().SetByNode }

// Name calls the rule what its author would.
func (f *FailedRule) Name() string {
	if f.alias != "" {
		return f.alias
	}
	return f.explainer().name(f)
}

// located is the name with the place where the rule is written.
func (f *FailedRule) located() string {
	if f.Source.File == "" || f.SetByNodes() {
		return f.Name()
	}
	return fmt.Sprintf("%s at %s", f.Name(), f.Source)
}

func (f *FailedRule) explainer() explainer { return explainerOf(&f.Refusal) }
