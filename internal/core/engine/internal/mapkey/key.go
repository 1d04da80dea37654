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
