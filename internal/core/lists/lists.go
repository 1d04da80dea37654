// Package lists has what the standard library's slices lacks for long lists.
package lists

import "slices"

// Push is append that always doubles a full list. append grows a long one by a quarter, and so copies it five times over.
func Push[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, 1+len(list))
	}
	return append(list, item)
}
