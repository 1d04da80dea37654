package document

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// asUTF8 decodes text by its byte order mark. Text with none is UTF-8, in which what is not valid is replaced.
func asUTF8(input io.Reader) io.Reader {
	buffered := bufio.NewReader(input)
	first, err := buffered.Peek(1)
	switch {
	case err != nil:
		return failedReader{err}
	case first[0] >= utf8.RuneSelf:
		return transform.NewReader(buffered, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	}
	return &utf8Reader{input: buffered}
}

// utf8Reader does what the UTF-8 decoder does. It is many times quicker where there is nothing to replace.
type utf8Reader struct {
	input    *bufio.Reader
	repaired []byte
}

func (r *utf8Reader) Read(p []byte) (int, error) {
	if len(r.repaired) == 0 {
		n, err := r.input.Read(p)
		if utf8.Valid(p[:n]) {
			return n, err
		}
		// The read may have ended within a character.
		block := bytes.Clone(p[:n])
		for err == nil && len(block) < n+utf8.UTFMax-1 {
			var next []byte
			next, err = r.input.Peek(1)
			if err != nil || utf8.RuneStart(next[0]) {
				break
			}
			block = append(block, next[0])
			_, err = r.input.Discard(1)
		}
		if err != nil {
			r.input = bufio.NewReader(failedReader{err})
		}
		r.repaired, _ = unicode.UTF8.NewDecoder().Bytes(block) // it replaces, and never fails
	}
	n := copy(p, r.repaired)
	r.repaired = r.repaired[n:]
	return n, nil
}

// failedReader gives an error again, to whoever takes over from the reader that met it.
type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }
