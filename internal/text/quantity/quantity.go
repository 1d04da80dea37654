// Package quantity reads amounts written as in a Kubernetes manifest, such as 250m, 1.5 and 64Mi.
// It needs only the standard library, so every layer may use it. A test holds it to Kubernetes' own parser.
package quantity

import (
	"math/big"
	"strconv"
	"strings"
)

// Quantity is an exact amount. As in Kubernetes, anything finer than a billionth is rounded away from zero.
// The zero value is 0.
type Quantity struct{ billionths big.Int }

// suffix multiplies a number by 10^decimal and by 2^binary.
type suffix struct {
	decimal int
	binary  uint
}

var suffixes = map[string]suffix{
	"n": {decimal: -9}, "u": {decimal: -6}, "m": {decimal: -3}, "": {},
	"k": {decimal: 3}, "M": {decimal: 6}, "G": {decimal: 9}, "T": {decimal: 12}, "P": {decimal: 15}, "E": {decimal: 18},
	"Ki": {binary: 10}, "Mi": {binary: 20}, "Gi": {binary: 30}, "Ti": {binary: 40}, "Pi": {binary: 50}, "Ei": {binary: 60},
}

// Longer text and exponents are refused, since arithmetic on them could take minutes.
const (
	longestText     = 64
	longestExponent = len("e-99")
)

// Parse reads a quantity. For text that is not one, it returns 0 and false.
func Parse(text string) (q *Quantity, ok bool) {
	q = &Quantity{}
	unsigned, negative := strings.CutPrefix(text, "-")
	if !negative {
		unsigned = strings.TrimPrefix(text, "+")
	}
	unit := strings.TrimLeft(unsigned, "0123456789.")
	whole, fraction, _ := strings.Cut(strings.TrimSuffix(unsigned, unit), ".")
	scale, known := suffixOf(unit)
	if !known || len(text) > longestText {
		return q, false
	}
	if _, isNumber := q.billionths.SetString(whole+fraction, 10); !isNumber {
		return &Quantity{}, false
	}
	q.billionths.Lsh(&q.billionths, scale.binary)
	shiftUp(&q.billionths, 9+scale.decimal-len(fraction))
	if negative {
		q.billionths.Neg(&q.billionths)
	}
	return q, true
}

func suffixOf(unit string) (suffix, bool) {
	if scale, named := suffixes[unit]; named {
		return scale, true
	}
	exponent, err := strconv.Atoi(unit[1:])
	return suffix{decimal: exponent}, err == nil && strings.EqualFold(unit[:1], "e") && len(unit) <= longestExponent
}

// shiftUp multiplies n, which is not negative, by 10^places, and rounds up.
func shiftUp(n *big.Int, places int) {
	const billion = 1_000_000_000
	power := big.NewInt(billion)
	// Nine places are by far the most usual, and Exp is slow.
	if digits := max(places, -places); digits != 9 {
		power.Exp(big.NewInt(10), big.NewInt(int64(digits)), nil)
	}
	if places >= 0 {
		n.Mul(n, power)
		return
	}
	n.Add(n, power).Sub(n, big.NewInt(1)).Quo(n, power)
}

// Negative reports whether the quantity is below 0.
func (q *Quantity) Negative() bool { return q.billionths.Sign() < 0 }

// Equal reports whether two quantities are the same amount, however they were written.
func (q *Quantity) Equal(other *Quantity) bool { return q.billionths.Cmp(&other.billionths) == 0 }

// Scaled returns the quantity times perUnit, rounded up and kept from 0 to most. With a perUnit of 1000, cores become millicores.
func (q *Quantity) Scaled(perUnit, most int64) int64 {
	if q.Negative() {
		return 0
	}
	scaled := new(big.Int).Mul(&q.billionths, big.NewInt(perUnit))
	shiftUp(scaled, -9)
	if !scaled.IsInt64() {
		return most
	}
	return min(scaled.Int64(), most)
}

// ParseScaled is Parse and then Scaled. It needs no big numbers for the usual forms, such as 2, 250m and 64Mi.
func ParseScaled(text string, perUnit, most int64) int64 {
	// With these limits no product overflows.
	const mostDigits, mostPerUnit = 6, 1000
	digits, value := 0, int64(0)
	for ; digits < min(len(text), mostDigits) && '0' <= text[digits] && text[digits] <= '9'; digits++ {
		value = 10*value + int64(text[digits]-'0')
	}
	if perUnit <= mostPerUnit {
		switch value *= perUnit; text[digits:] {
		case "":
			return min(value, most)
		case "m":
			return min((value+999)/1000, most)
		case "Mi":
			return min(value<<20, most)
		case "Gi":
			return min(value<<30, most)
		}
	}
	q, _ := Parse(text)
	return q.Scaled(perUnit, most)
}

// Float returns the nearest floating-point number.
func (q *Quantity) Float() float64 {
	value, _ := new(big.Rat).SetFrac(&q.billionths, big.NewInt(1e9)).Float64()
	return value
}
