package digest

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestOnlyEqualValuesShareADigest(t *testing.T) {
	words := []string{"", "a", "b", "ab", "ba", strings.Repeat("a", 128), strings.Repeat("a", 129)}
	ofPairs, ofLabels, ofTexts := map[Digest]bool{}, map[Digest]bool{}, map[Digest]bool{}
	for range 2 {
		for _, first := range words {
			ofTexts[OfText([]byte(first))] = true
			for _, second := range words {
				ofPairs[Of([2]string{strings.Clone(first), second})] = true
				ofLabels[OfLabels(map[string]string{"x": first, "y": second})] = true
			}
		}
	}
	if pairs := len(words) * len(words); len(ofTexts) != len(words) || len(ofPairs) != pairs || len(ofLabels) != pairs {
		t.Errorf("there are %d, %d and %d digests, want %d, %d and %[5]d", len(ofTexts), len(ofPairs), len(ofLabels), len(words), pairs)
	}
}

func TestAnIndexFindsWhatASearchOfAListDoes(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		// Few first words make digests compete for slots.
		pick := func() Digest { return Digest{random.Uint64N(8) * (1 + seed%9), random.Uint64N(8)} }
		var index Index
		var list []Digest
		for range 200 {
			d := pick()
			switch at, change := slices.Index(list, d), random.IntN(3); {
			case at < 0:
				list = append(list, d)
				if position, added := index.Add(d); !added || position != len(list)-1 {
					t.Fatalf("seed %d: a new digest is at %d of %d; added: %v", seed, position, len(list), added)
				}
			case change == 0:
				index.Remove(at)
				list[at], list = list[len(list)-1], list[:len(list)-1]
			case change == 1:
				index.Delete(at)
				list = slices.Delete(list, at, at+1)
			default:
				earlier := index
				index = earlier.Clone()
				earlier.Remove(at)
			}
			for _, d := range append(slices.Clone(list), pick()) {
				want := slices.Index(list, d)
				if got, found := index.Find(d); found != (want >= 0) || got != max(want, 0) || index.Len() != len(list) {
					t.Fatalf("seed %d: %v is at %d, found: %v; want %d", seed, d, got, found, want)
				}
			}
		}
	}
}

func TestAnIndexKeepsItsPositionsAcrossBlocks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var index Index
	var list []Digest
	for _, length := range []int{2*blockLength + 5, blockLength - 5, 3 * blockLength} {
		for len(list) < length {
			list = append(list, Digest{random.Uint64(), random.Uint64()})
			index.Add(list[len(list)-1])
		}
		earlier := index
		index = earlier.Clone()
		earlier.Delete(0)
		index.Delete(1)
		list = slices.Delete(list, 1, 2)
		for len(list) > length {
			at := random.IntN(len(list))
			index.Remove(at)
			list[at], list = list[len(list)-1], list[:len(list)-1]
		}
		for want, d := range list {
			if got, found := index.Find(d); !found || got != want {
				t.Fatalf("of %d digests, the one at %d is at %d; found: %v", len(list), want, got, found)
			}
		}
	}
}
