// Package mapkey makes map keys from values that Go cannot compare.
package mapkey

import (
	"encoding/binary"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// Key builds a map key from values. Every part is prefixed with its length, so
// different values never give the same bytes, whatever text users put in them.
type Key []byte

func (k Key) Number(n int64) Key { return binary.AppendVarint(k, n) }

func (k Key) Text(s string) Key { return append(k.Number(int64(len(s))), s...) }

func (k Key) Flag(set bool) Key {
	if set {
		return append(k, 1)
	}
	return append(k, 0)
}

func (k Key) Texts(all []string) Key {
	k = k.Number(int64(len(all)))
	for _, s := range all {
		k = k.Text(s)
	}
	return k
}

func (k Key) Term(term model.Term) Key {
	k = k.Number(int64(len(term)))
	for _, r := range term {
		k = k.Number(int64(r.Scope)).Text(r.Key).Text(string(r.Operator)).Texts(r.Values)
	}
	return k
}

// NodeRules adds all that decides which nodes the rules admit.
func (k Key) NodeRules(rules []model.NodeRule) Key {
	k = k.Number(int64(len(rules)))
	for i := range rules {
		k = k.Number(int64(rules[i].Kind)).Number(int64(len(rules[i].AnyOf)))
		for _, term := range rules[i].AnyOf {
			k = k.Term(term)
		}
	}
	return k
}

// Tolerations adds all that decides which taints are tolerated, though not for how long.
func (k Key) Tolerations(tolerations model.Tolerations) Key {
	k = k.Number(int64(len(tolerations)))
	for _, t := range tolerations {
		k = k.Text(t.Key).Text(t.Value).Flag(t.AnyValue).Text(string(t.Effect))
	}
	return k
}
