// Package packed keeps many like texts in little memory, as their differences from a few of them.
// A cluster's Deployments and ReplicaSets must be kept in case a file or a fix touches one, and are mostly the same bytes.
package packed

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Text is a packed text. The zero value stands for none.
type Text struct {
	// base is shared with other texts.
	base *[]byte
	// steps is the text's length, and then any number of: a length and so many bytes, and the offset and length of a part of
	// the base. The numbers are varints.
	steps []byte
}

// IsZero reports whether there is no text.
func (t Text) IsZero() bool { return t.base == nil }

// Bytes returns a new copy of the text, or nil for the zero value.
func (t Text) Bytes() []byte { return t.AppendTo(nil) }

// AppendTo adds a copy of the text to some bytes.
func (t Text) AppendTo(text []byte) []byte {
	if t.IsZero() {
		return text
	}
	steps := t.steps
	number := func() int {
		value, size := binary.Uvarint(steps)
		steps = steps[size:]
		return int(value)
	}
	text = slices.Grow(text, number())
	for len(steps) > 0 {
		own := number()
		text, steps = append(text, steps[:own]...), steps[own:]
		offset := number()
		text = append(text, (*t.base)[offset:][:number()]...)
	}
	return text
}

const (
	// window is the number of bytes by which a part of the base is found.
	window    = 8
	tableBits = 14
	// maxBase keeps the base and its table in the processor's cache.
	maxBase = 32 << 10
)

// Packer packs texts against a base, which is made of some earlier ones. The zero value is ready to use.
type Packer struct {
	base *[]byte
	// offsets holds a place in the base for each hash of a window.
	offsets []uint32
	steps   []byte
	block   []byte
	// sinceAdded counts the bytes of the steps that have been kept since the base last changed.
	sinceAdded int
}

// Pack copies what it needs of the text. An empty one gives the zero Text.
func (p *Packer) Pack(text []byte) Text {
	if len(text) == 0 {
		return Text{}
	}
	if p.base == nil {
		p.addToBase(text)
		return p.wholeText(text)
	}
	p.findSteps(text)
	p.sinceAdded += len(p.steps)
	// A text that is much unlike the base is most likely the first of a kind. One that is a little unlike it may be unique.
	if unlike := len(p.steps); unlike > len(text)/2 || unlike > len(text)/4 && p.sinceAdded > 8*len(text) {
		p.addToBase(text)
		return p.wholeText(text)
	}
	return Text{p.base, p.keep(p.steps)}
}

// keep copies steps into a block that they share with others, since memory of their own would be rounded up by an eighth.
func (p *Packer) keep(steps []byte) []byte {
	const firstBlock, largestBlock = 1 << 10, 64 << 10
	if len(steps) > cap(p.block)-len(p.block) {
		p.block = make([]byte, 0, max(len(steps), firstBlock, min(2*cap(p.block), largestBlock)))
	}
	start := len(p.block)
	p.block = append(p.block, steps...)
	return slices.Clip(p.block[start:])
}

// wholeText returns the text that the base ends with.
func (p *Packer) wholeText(text []byte) Text {
	return Text{p.base, appendStep(binary.AppendUvarint(nil, uint64(len(text))), nil, len(*p.base)-len(text), len(text))}
}

// addToBase starts a new base if there is no room. Earlier texts keep their own view of it, whose bytes never change.
func (p *Packer) addToBase(text []byte) {
	if p.offsets == nil {
		p.offsets = make([]uint32, 1<<tableBits)
	}
	var base []byte
	if p.base != nil && len(*p.base)+len(text) <= maxBase {
		base = *p.base
	} else {
		clear(p.offsets)
	}
	start := len(base)
	p.base, p.sinceAdded = new(append(base, text...)), 0
	for i := len(text) - window; i >= 0; i-- {
		if !inWord[text[i]] {
			p.offsets[hash(text[i:])] = uint32(start + i)
		}
	}
}

// inWord holds the bytes of names, numbers and hashes. It is these that differ between texts, so no search starts at one.
var inWord = func() (table [256]bool) {
	for _, c := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-" {
		table[c] = true
	}
	return table
}()

func nextBreak(text []byte, i int) int {
	for i < len(text) && inWord[text[i]] {
		i++
	}
	return i
}

func hash(text []byte) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return binary.LittleEndian.Uint64(text) * goldenRatio >> (64 - tableBits)
}

// findSteps stops looking for parts of the base once the steps are half as long as the text.
func (p *Packer) findSteps(text []byte) {
	base, most := *p.base, len(text)/2
	p.steps = binary.AppendUvarint(p.steps[:0], uint64(len(text)))
	done := 0
	for i := 0; i+window <= len(text) && len(p.steps)+i-done < most; {
		offset := int(p.offsets[hash(text[i:])])
		if offset+window > len(base) || binary.LittleEndian.Uint64(text[i:]) != binary.LittleEndian.Uint64(base[offset:]) {
			i = nextBreak(text, i+1)
			continue
		}
		length := CommonPrefix(text[i:], base[offset:])
		p.steps = appendStep(p.steps, text[done:i], offset, length)
		i += length
		done = i
	}
	p.steps = appendStep(p.steps, text[done:], 0, 0)
}

func appendStep(steps, own []byte, offset, length int) []byte {
	steps = append(binary.AppendUvarint(steps, uint64(len(own))), own...)
	return binary.AppendUvarint(binary.AppendUvarint(steps, uint64(offset)), uint64(length))
}

// CommonPrefix counts the bytes that two texts start with alike.
func CommonPrefix(a, b []byte) int {
	i, limit := 0, min(len(a), len(b))
	for i+32 <= limit && [32]byte(a[i:]) == [32]byte(b[i:]) {
		i += 32
	}
	for ; i+8 <= limit; i += 8 {
		if differ := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); differ != 0 {
			return i + bits.TrailingZeros64(differ)/8
		}
	}
	for i < limit && a[i] == b[i] {
		i++
	}
	return i
}
