package document

import (
	"io"
	"slices"
)

// lookahead is a reader whose next bytes can be looked at, and to which any number can be given back.
type lookahead struct {
	pending []byte
	input   io.Reader
	// err is what ended the input.
	err error
}

func (l *lookahead) Read(p []byte) (n int, err error) {
	switch {
	case len(l.pending) > 0:
		n = copy(p, l.pending)
		l.pending = l.pending[n:]
	case l.err == nil:
		n, l.err = l.input.Read(p)
	}
	if n > 0 {
		return n, nil
	}
	return 0, l.err
}

// peek returns the next bytes, which are at least so many unless the input ends first.
func (l *lookahead) peek(count int) []byte {
	for len(l.pending) < count && l.err == nil {
		l.pending = slices.Grow(l.pending, count)
		var n int
		n, l.err = l.input.Read(l.pending[len(l.pending):][:count])
		l.pending = l.pending[:len(l.pending)+n]
	}
	return l.pending
}

// unread takes over the memory of the bytes that it gives back.
func (l *lookahead) unread(text []byte) { l.pending = append(text, l.pending...) }
