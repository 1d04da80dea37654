package store

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/internal/core/lists"
	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/input/digest"
	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

// Ordered keeps values in the order in which their keys first came.
type Ordered[K comparable, V any] struct {
	position digest.Index
	Values   []V
	// These are set in a clone, until a change makes it take its own copy.
	sharesPosition, sharesValues bool
}

// Get returns the value of a key.
func (s *Ordered[K, V]) Get(key K) (value V, found bool) {
	if len(s.Values) == 0 {
		return value, false
	}
	i, found := s.position.Find(digest.Of(key))
	if found {
		value = s.Values[i]
	}
	return value, found
}

// Put adds a value, or replaces one in its place.
func (s *Ordered[K, V]) Put(key K, value V) {
	s.ownValues()
	sum := digest.Of(key)
	if i, found := s.position.Find(sum); found {
		s.Values[i] = value
		return
	}
	s.ownPosition()
	s.position.Add(sum)
	s.Values = lists.Push(s.Values, value)
}

// Remove returns the value that it takes out, if any. The last value takes its position.
func (s *Ordered[K, V]) Remove(key K) (removed V) {
	i, found := s.position.Find(digest.Of(key))
	if !found {
		return removed
	}
	s.ownValues()
	s.ownPosition()
	s.position.Remove(i)
	last := len(s.Values) - 1
	removed, s.Values[i] = s.Values[i], s.Values[last]
	s.Values = slices.Delete(s.Values, last, last+1)
	return removed
}

// delete keeps the order of the other values.
func (s *Ordered[K, V]) delete(key K) {
	i, found := s.position.Find(digest.Of(key))
	if !found {
		return
	}
	s.ownValues()
	s.ownPosition()
	s.position.Delete(i)
	s.Values = slices.Delete(s.Values, i, i+1)
}

// copyOnWrite is called on a copy, so that changing it leaves the original as it is.
func (s *Ordered[K, V]) copyOnWrite() { s.sharesPosition, s.sharesValues = true, true }

func (s *Ordered[K, V]) ownValues() {
	if s.sharesValues {
		s.Values, s.sharesValues = slices.Clone(s.Values), false
	}
}

func (s *Ordered[K, V]) ownPosition() {
	if s.sharesPosition {
		s.position, s.sharesPosition = s.position.Clone(), false
	}
}

// IndexOf returns the position of a key among the values, or 0 if it has none.
func (s *Ordered[K, V]) IndexOf(key K) int {
	i, _ := s.position.Find(digest.Of(key))
	return i
}

// Entry is an object together with where it came from.
type Entry[T any] struct {
	Object *T
	At     model.Source
	Origin Origin
	// Live is the cluster's version of an object that a file replaces.
	Live *T
}

// InCluster returns the cluster's version of the object, which holds its status, or the file's if there is no other.
func (e Entry[T]) InCluster() *T { return cmp.Or(e.Live, e.Object) }

// IsNew reports whether the files hold the object and the cluster does not.
func (e Entry[T]) IsNew() bool { return e.Origin == FromFile && e.Live == nil }

// AnyAdded reports whether the files hold an object that the cluster does not.
func AnyAdded[T any](objects Ordered[object.Ref, Entry[T]]) bool {
	return slices.ContainsFunc(objects.Values, Entry[T].IsNew)
}

// ByName returns objects in order of name.
func ByName[T any, P object.Pointer[T]](entries []Entry[T]) []Entry[T] {
	sorted := slices.Clone(entries)
	slices.SortStableFunc(sorted, func(a, b Entry[T]) int { return cmp.Compare(P(a.Object).GetName(), P(b.Object).GetName()) })
	return sorted
}
