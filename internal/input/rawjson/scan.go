// Package rawjson finds its way about JSON text without decoding it or allocating. It is for the paths that every byte of a
// cluster's dump takes. It only says whether text is valid: a caller that needs the cause asks package jsontext.
//
// Functions take a text and an offset in it, and return an offset, which is Invalid if the text is not what they expect.
package rawjson

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Invalid is the offset that stands for failure.
const Invalid = -1

// maxDepth is the limit of package jsontext, less the two levels of a list around its items.
const maxDepth = 9_998

// These repeat a byte eight times, for testing eight bytes of text at once.
const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
	spaces   = ' ' * eachByte
)

// SkipSpace returns the offset of the first byte from i on that is not white space, or the length of the text.
func SkipSpace(text []byte, i int) int {
	if i < len(text) && text[i] > ' ' {
		return i
	}
	return skipSomeSpace(text, i)
}

func skipSomeSpace(text []byte, i int) int {
	for i < len(text) && (text[i] == ' ' || text[i] == '\n' || text[i] == '\r' || text[i] == '\t') {
		i++
		if Is(text, i, ' ') {
			i = IndentEnd(text, i)
		}
	}
	return i
}

// IndentEnd returns the offset of the first byte from i on that is no space, or the length of the text.
func IndentEnd(text []byte, i int) int {
	for ; i+8 <= len(text); i += 8 {
		if others := binary.LittleEndian.Uint64(text[i:]) ^ spaces; others != 0 {
			return i + bits.TrailingZeros64(others)/8
		}
	}
	for Is(text, i, ' ') {
		i++
	}
	return i
}

// AppendUnindented appends a text without the spaces that its lines start with. JSON keeps its meaning and its lines.
func AppendUnindented(to, text []byte) []byte {
	for line := range bytes.Lines(text) {
		to = append(to, line[IndentEnd(line, 0):]...)
	}
	return to
}

// Is reports whether the byte at an offset is c.
func Is(text []byte, i int, c byte) bool { return uint(i) < uint(len(text)) && text[i] == c }

// PlainEnd returns the offset of the first quote, backslash, control character or byte beyond ASCII from i on.
func PlainEnd(text []byte, i int) int {
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		// A subtraction sets the high bit of a byte that is less than what is taken from it.
		quotes, backslashes, controls := (word^('"'*eachByte))-eachByte, (word^('\\'*eachByte))-eachByte, word-spaces
		found := (quotes | backslashes | controls | word) & highBits
		if found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] != '"' && text[i] != '\\' && text[i] >= ' ' && text[i] < utf8.RuneSelf {
		i++
	}
	return i
}

// StringEnd returns the end of the string that starts at i. plain is set if it has no escapes, and only ASCII.
func StringEnd(text []byte, i int) (end int, plain bool) {
	if !Is(text, i, '"') {
		return Invalid, false
	}
	end = PlainEnd(text, i+1)
	if Is(text, end, '"') {
		return end + 1, true
	}
	return escapedStringEnd(text, i, end), false
}

func escapedStringEnd(text []byte, start, i int) int {
	doubtful := false
	for ; i < len(text) && text[i] != '"'; i = PlainEnd(text, i) {
		if text[i] == '\\' {
			i++
			doubtful = doubtful || !Is(text, i, '"') && !Is(text, i, 'n') && !Is(text, i, '\\')
		} else {
			doubtful = true
		}
		i++
	}
	if i >= len(text) || doubtful && !jsontext.Value(text[start:i+1]).IsValid() {
		return Invalid
	}
	return i + 1
}

// ValueEnd returns the end of the value that starts at i. An object may repeat a name.
func ValueEnd(text []byte, i int) int { return valueEnd(text, i, 0) }

func valueEnd(text []byte, i, depth int) int {
	if uint(i) >= uint(len(text)) {
		return Invalid
	}
	switch text[i] {
	case '"':
		end, _ := StringEnd(text, i)
		return end
	case '{', '[':
		if depth >= maxDepth {
			return Invalid
		}
		closing := text[i] + 2
		i, more := First(text, i)
		for more {
			if closing == '}' {
				nameEnd, _ := StringEnd(text, i)
				i = AfterName(text, nameEnd)
			}
			i, more = Next(text, valueEnd(text, i, depth+1), closing)
		}
		return i
	case 't':
		return wordEnd(text, i, "true")
	case 'f':
		return wordEnd(text, i, "false")
	case 'n':
		return wordEnd(text, i, "null")
	}
	return numberEnd(text, i)
}

func wordEnd(text []byte, i int, word string) int {
	if end := i + len(word); end <= len(text) && string(text[i:end]) == word {
		return end
	}
	return Invalid
}

func numberEnd(text []byte, i int) int {
	if Is(text, i, '-') {
		i++
	}
	if Is(text, i, '0') {
		i++
	} else {
		i = digitsEnd(text, i)
	}
	if Is(text, i, '.') {
		i = digitsEnd(text, i+1)
	}
	if Is(text, i, 'e') || Is(text, i, 'E') {
		i++
		if Is(text, i, '+') || Is(text, i, '-') {
			i++
		}
		i = digitsEnd(text, i)
	}
	return i
}

func digitsEnd(text []byte, start int) int {
	i := start
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return Invalid
	}
	return i
}

// First enters the object or the array that starts at i. It returns the start of the first member or item or,
// if there is none, the end of the whole.
func First(text []byte, i int) (offset int, more bool) {
	// In ASCII, each closing bracket is two after the opening one.
	closing := text[i] + 2
	i = SkipSpace(text, i+1)
	if Is(text, i, closing) {
		return i + 1, false
	}
	return i, true
}

// Next goes from the end of a member or an item to the start of the next or, if there is none, past the closing bracket.
func Next(text []byte, i int, closing byte) (offset int, more bool) {
	if i == Invalid {
		return Invalid, false
	}
	i = SkipSpace(text, i)
	switch {
	case Is(text, i, ','):
		return SkipSpace(text, i+1), true
	case Is(text, i, closing):
		return i + 1, false
	}
	return Invalid, false
}

// AfterName goes from the end of a member's name to the start of its value.
func AfterName(text []byte, i int) int {
	if i == Invalid {
		return Invalid
	}
	i = SkipSpace(text, i)
	if !Is(text, i, ':') {
		return Invalid
	}
	return SkipSpace(text, i+1)
}

// Unquote returns the content of the string that starts at i, and its end. The content may be part of the text.
func Unquote(text []byte, i int) (content []byte, end int) {
	end, plain := StringEnd(text, i)
	switch {
	case plain:
		return text[i+1 : end-1], end
	case end != Invalid:
		content, _ = jsontext.AppendUnquote(nil, text[i:end]) // StringEnd has found it valid
	}
	return content, end
}

// Child finds the first member of a name in the object at i, or the item of an index in the array at i.
// label is where the member's name ends, or where the item starts.
func Child(text []byte, i int, token string) (label, value int) {
	switch {
	case Is(text, i, '{'):
		for i, more := First(text, i); more; i, more = Next(text, ValueEnd(text, value), '}') {
			name, nameEnd := Unquote(text, i)
			value = AfterName(text, nameEnd)
			if string(name) == token {
				return nameEnd, value
			}
		}
	case Is(text, i, '['):
		index, err := strconv.Atoi(token)
		for i, more := First(text, i); more && err == nil; i, more = Next(text, ValueEnd(text, i), ']') {
			if index == 0 {
				return i, i
			}
			index--
		}
	}
	return Invalid, Invalid
}
