// Package digest gives a value a small stand-in, for the maps that have a key for each of a cluster's objects. A digest holds no
// pointer, so such a map is quick to search and to grow, and costs the garbage collector nothing.
//
// Digests have 128 bits and random keys, so unequal values do not share one by chance or by design. They differ from one process
// to the next: none may be saved, or decide an order.
package digest

import (
	"hash/maphash"
	"slices"
)

// Digest is equal for equal values.
type Digest [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// Of returns the digest of a value.
func Of[T comparable](value T) Digest {
	return Digest{maphash.Comparable(seeds[0], value), maphash.Comparable(seeds[1], value)}
}

// OfText returns the digest of some bytes.
func OfText(text []byte) Digest {
	return Digest{maphash.Bytes(seeds[0], text), maphash.Bytes(seeds[1], text)}
}

// OfLabels returns the digest of a map's entries, but for those with some keys.
func OfLabels(labels map[string]string, leftOut ...string) (sum Digest) {
	for key, value := range labels {
		if slices.Contains(leftOut, key) {
			continue
		}
		entry := Of([2]string{key, value})
		sum[0] += entry[0]
		sum[1] += entry[1]
	}
	return sum
}
