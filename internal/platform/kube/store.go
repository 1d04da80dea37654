package kube

import (
	"maps"
	"slices"
)

// store keeps values in the order in which their keys first came.
type store[K comparable, V any] struct {
	position map[K]int
	values   []V
	// shared is set in a clone until its first change, which copies both.
	shared bool
}

func (s *store[K, V]) get(key K) (value V, found bool) {
	i, found := s.position[key]
	if found {
		value = s.values[i]
	}
	return value, found
}

func (s *store[K, V]) put(key K, value V) {
	s.own()
	if i, found := s.position[key]; found {
		s.values[i] = value
		return
	}
	if s.position == nil {
		s.position = map[K]int{}
	}
	s.position[key] = len(s.values)
	s.values = append(s.values, value)
}

// remove returns the value that it takes out, if any. The last value takes its position.
func (s *store[K, V]) remove(key K, keyOf func(V) K) (removed V) {
	i, found := s.position[key]
	if !found {
		return removed
	}
	s.own()
	last := len(s.values) - 1
	removed, s.values[i] = s.values[i], s.values[last]
	s.position[keyOf(s.values[i])] = i
	delete(s.position, key)
	s.values = slices.Delete(s.values, last, last+1)
	return removed
}

// clone costs nothing until the clone changes. The original must not change again.
func (s store[K, V]) clone() store[K, V] {
	s.shared = true
	return s
}

func (s *store[K, V]) own() {
	if s.shared {
		*s = store[K, V]{position: maps.Clone(s.position), values: slices.Clone(s.values)}
	}
}
