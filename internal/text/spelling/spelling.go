// Package spelling guesses which known word a mistyped one was meant to be.
package spelling

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known word that is closest to a different word, or "" if
// none is close enough to be a slip. Letter case counts for nothing.
func Nearest(word string, known []string) string {
	nearest, tooFar := "", 3
	if len(word) <= 3 {
		tooFar = 2
	}
	for _, candidate := range known {
		if candidate == word || max(len(word)-len(candidate), len(candidate)-len(word)) >= tooFar {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < tooFar {
			nearest, tooFar = candidate, distance
		}
	}
	return nearest
}

// NearestKey is Nearest for label keys, whose prefix is easily left out or mistaken.
func NearestKey(key string, known []string) string {
	if i := slices.IndexFunc(known, func(other string) bool { return other != key && path.Base(other) == path.Base(key) }); i >= 0 {
		return known[i]
	}
	return Nearest(key, known)
}

// Hint returns a clause that suggests the nearest word, or "" if there is none.
func Hint(word string, known []string) string {
	if nearest := Nearest(word, known); nearest != "" {
		return "; did you mean " + strconv.Quote(nearest) + "?"
	}
	return ""
}

// LastWord returns a key without its prefix: "zone" for topology.kubernetes.io/zone and for node.labels.zone.
func LastWord(key string) string { return key[strings.LastIndexAny(key, "./")+1:] }
