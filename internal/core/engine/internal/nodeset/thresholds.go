package nodeset

import "math/bits"

// Magnitude numbers the ranges that amounts fall in. Each is at most an eighth wider than the one before. All below 1 are in range 0.
func Magnitude(amount int64) int {
	shift := max(0, bits.Len64(uint64(max(amount, 0)))-4)
	return 8*shift + int(max(amount, 0)>>shift)
}

// Thresholds finds the nodes that have at least some amount, 64 at a time.
// For each magnitude it keeps the set of nodes whose amounts reach it.
type Thresholds struct {
	amounts    []int64
	magnitudes []int16 // by node, as of its last Update
	// Amounts above the highest magnitude count as that. sets has a Set for each, and then an empty one.
	highest, words int
	sets           []uint64
}

// NewThresholds indexes the amounts, which are by node. It keeps the slice, and must be told of each change by Update.
// Amounts above most are found correctly, but one at a time.
func NewThresholds(amounts []int64, most int64) *Thresholds {
	t := &Thresholds{amounts: amounts, magnitudes: make([]int16, len(amounts)), highest: Magnitude(most), words: Words(len(amounts))}
	t.sets = make([]uint64, (t.highest+2)*t.words)
	for node, amount := range amounts {
		m := t.magnitude(amount)
		t.magnitudes[node] = int16(m)
		t.reaching(m).Add(ID(node))
	}
	for m := t.highest; m > 0; m-- {
		t.reaching(m - 1).Unite(t.reaching(m))
	}
	return t
}

func (t *Thresholds) magnitude(amount int64) int { return min(Magnitude(amount), t.highest) }

func (t *Thresholds) reaching(magnitude int) Set { return t.sets[magnitude*t.words:][:t.words] }

// Update follows a change in one node's amount.
func (t *Thresholds) Update(node ID) {
	was, now := int(t.magnitudes[node]), t.magnitude(t.amounts[node])
	t.magnitudes[node] = int16(now)
	for m := min(was, now) + 1; m <= max(was, now); m++ {
		t.sets[m*t.words+int(node>>6)] ^= 1 << (node & 63)
	}
}

// Narrow takes out of a set the nodes that have less than an amount, which must be above 0.
func (t *Thresholds) Narrow(set Set, least int64) {
	m := t.magnitude(least)
	possible, certain := t.reaching(m)[:len(set)], t.reaching(m + 1)[:len(set)]
	for i, word := range set {
		word &= possible[i]
		for unsure := word &^ certain[i]; unsure != 0; unsure &= unsure - 1 {
			// The difference is negative, and so has its top bit set, if the node has too little.
			bit := bits.TrailingZeros64(unsure)
			word &^= uint64(max(t.amounts[i<<6+bit], 0)-least) >> 63 << bit
		}
		set[i] = word
	}
}
