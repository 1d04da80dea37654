package engine

import (
	"encoding/binary"

	"github.com/berth-scheduler/berth/internal/core/model"
)

// key builds a map key from values. Every part is prefixed with its length, so
// different values never give the same bytes, whatever text users put in them.
type key []byte

func (k key) number(n int64) key { return binary.AppendVarint(k, n) }

func (k key) text(s string) key { return append(k.number(int64(len(s))), s...) }

func (k key) flag(set bool) key {
	if set {
		return append(k, 1)
	}
	return append(k, 0)
}

func (k key) texts(all []string) key {
	k = k.number(int64(len(all)))
	for _, s := range all {
		k = k.text(s)
	}
	return k
}

func (k key) term(term model.Term) key {
	k = k.number(int64(len(term)))
	for _, r := range term {
		k = k.number(int64(r.Scope)).text(r.Key).text(string(r.Operator)).texts(r.Values)
	}
	return k
}
