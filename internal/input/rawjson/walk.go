package rawjson

import (
	"bytes"
	"iter"
	"math"
	"strconv"
)

// Members yields the name and the text of each member of the object that a text starts with. It yields nothing for any other value.
func Members(text []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		start := SkipSpace(text, 0)
		if !Is(text, start, '{') {
			return
		}
		for i, more := First(text, start); more; {
			name, nameEnd := Unquote(text, i)
			value := AfterName(text, nameEnd)
			end := ValueEnd(text, value)
			if end == Invalid || !yield(name, text[value:end]) {
				return
			}
			i, more = Next(text, end, '}')
		}
	}
}

// Items yields the index and the text of each item of the array that a text starts with. It yields nothing for any other value.
func Items(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		start := SkipSpace(text, 0)
		if !Is(text, start, '[') {
			return
		}
		i, more := First(text, start)
		for index := 0; more; index++ {
			end := ValueEnd(text, i)
			if end == Invalid || !yield(index, text[i:end]) {
				return
			}
			i, more = Next(text, end, ']')
		}
	}
}

// From returns the text from an object's first member of some name onwards, or nil. That spares a pass to find the member's end.
func From(text []byte, name string) []byte {
	if _, value := Child(text, SkipSpace(text, 0), name); value != Invalid {
		return text[value:]
	}
	return nil
}

// Member returns the text of an object's first member of some name, or nil.
func Member(text []byte, name string) []byte {
	if rest := From(text, name); rest != nil {
		if end := ValueEnd(rest, 0); end != Invalid {
			return rest[:end]
		}
	}
	return nil
}

// String returns the content of the string that a text starts with, or "" for any other value.
func String(text []byte) string {
	content, _ := Unquote(text, 0)
	return string(content)
}

// Digest sums up a valid value. White space, the order of members,
// and the spelling of strings and numbers make no difference. It is no defence against forgery.
func Digest(text []byte) uint64 {
	digest, _ := digestAt(text, SkipSpace(text, 0))
	return digest
}

// Equal reports whether two valid values have the same Digest.
func Equal(a, b []byte) bool { return bytes.Equal(a, b) || Digest(a) == Digest(b) }

func digestAt(text []byte, i int) (digest uint64, end int) {
	if Is(text, i, '"') {
		content, end := Unquote(text, i)
		return digestOf('"', content), end
	}
	if !Is(text, i, '{') && !Is(text, i, '[') {
		return digestOfWord(text, i)
	}
	opening := text[i]
	digest = uint64(opening)
	i, more := First(text, i)
	for more {
		var name, value uint64
		if opening == '[' {
			value, i = digestAt(text, i)
			digest = combine(digest, value)
		} else {
			name, i = digestAt(text, i)
			value, i = digestAt(text, AfterName(text, i))
			digest += combine(name, value)
		}
		i, more = Next(text, i, opening+2)
	}
	return mix(digest), i
}

// digestOfWord is for a number, true, false or null.
func digestOfWord(text []byte, i int) (digest uint64, end int) {
	end = ValueEnd(text, i)
	if end == Invalid {
		return 0, end
	}
	if text[i] <= '9' {
		// Adding 0 turns -0 into 0.
		number, _ := strconv.ParseFloat(string(text[i:end]), 64)
		return mix(math.Float64bits(number+0) + 1), end
	}
	return digestOf(0, text[i:end]), end
}

// digestOf is FNV-1a, with a start for each kind of value.
func digestOf(kind byte, content []byte) uint64 {
	const offset, prime = 0xcbf29ce484222325, 0x100000001b3
	digest := offset + uint64(kind)
	for _, c := range content {
		digest = (digest ^ uint64(c)) * prime
	}
	return mix(digest)
}

// combine gives another result if the two change places.
func combine(first, second uint64) uint64 { return mix(3*mix(first+1) + second) }

// mix has each bit of a number bear on all the others.
func mix(n uint64) uint64 {
	const golden = 0x9e3779b97f4a7c15
	n = (n ^ n>>32) * golden
	n = (n ^ n>>29) * golden
	return n ^ n>>32
}
