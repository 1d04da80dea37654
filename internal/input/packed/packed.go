// Package packed keeps many like texts in little memory, as their differences from a few of them.
// A cluster's Deployments and ReplicaSets must be kept in case a file or a fix touches one, and are mostly the same bytes.
package packed

import (
	"bytes"
	"encoding/binary"
	"math/bits"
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
func (t Text) Bytes() []byte {
	if t.IsZero() {
		return nil
	}
	steps := t.steps
	number := func() int {
		value, size := binary.Uvarint(steps)
		steps = steps[size:]
		return int(value)
	}
	text := make([]byte, 0, number())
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
	tableBits = 12
)

// Packer packs texts, each against an earlier one. The zero value is ready to use.
type Packer struct {
	base *[]byte
	// offsets holds a place in the base for each hash of a window.
	offsets []uint32
	steps   []byte
}

// Pack copies what it needs of the text. An empty one gives the zero Text.
func (p *Packer) Pack(text []byte) Text {
	if len(text) == 0 {
		return Text{}
	}
	if p.base == nil || !p.findSteps(text) {
		p.setBase(text)
		p.steps = appendStep(binary.AppendUvarint(p.steps[:0], uint64(len(text))), nil, 0, len(text))
	}
	return Text{p.base, bytes.Clone(p.steps)}
}

func (p *Packer) setBase(text []byte) {
	p.base = new(bytes.Clone(text))
	if p.offsets == nil {
		p.offsets = make([]uint32, 1<<tableBits)
	}
	clear(p.offsets)
	for i := len(text) - window; i >= 0; i-- {
		p.offsets[hash(text[i:])] = uint32(i)
	}
}

func hash(text []byte) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return binary.LittleEndian.Uint64(text) * goldenRatio >> (64 - tableBits)
}

// findSteps reports whether the text is enough like the base to be packed against it.
func (p *Packer) findSteps(text []byte) bool {
	base, most := *p.base, len(text)/2
	p.steps = binary.AppendUvarint(p.steps[:0], uint64(len(text)))
	done := 0
	for i := 0; i+window <= len(text) && len(p.steps)+i-done < most; {
		offset := int(p.offsets[hash(text[i:])])
		if offset+window > len(base) || binary.LittleEndian.Uint64(text[i:]) != binary.LittleEndian.Uint64(base[offset:]) {
			i++
			continue
		}
		length := commonPrefix(text[i:], base[offset:])
		p.steps = appendStep(p.steps, text[done:i], offset, length)
		i += length
		done = i
	}
	p.steps = appendStep(p.steps, text[done:], 0, 0)
	return len(p.steps) < most
}

func appendStep(steps, own []byte, offset, length int) []byte {
	steps = append(binary.AppendUvarint(steps, uint64(len(own))), own...)
	return binary.AppendUvarint(binary.AppendUvarint(steps, uint64(offset)), uint64(length))
}

func commonPrefix(a, b []byte) int {
	i, limit := 0, min(len(a), len(b))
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
