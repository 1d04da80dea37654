package spelling

import (
	"path"
	"slices"
)

// NearestKey is Nearest for label keys, whose prefix is easily left out or mistaken.
func NearestKey(key string, known []string) string {
	if i := slices.IndexFunc(known, func(other string) bool { return other != key && path.Base(other) == path.Base(key) }); i >= 0 {
		return known[i]
	}
	return Nearest(key, known)
}
