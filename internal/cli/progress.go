package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/berth-scheduler/berth/internal/text/printable"
)

// progress is one line on a terminal that is rewritten while work goes on. Work
// that ends quickly shows nothing.
type progress struct {
	terminal io.Writer // nil if there is none
	next     time.Time
	showing  bool
}

func newProgress(streams Streams) *progress {
	p := &progress{next: time.Now().Add(400 * time.Millisecond)}
	if takesEscapes(streams.Err) {
		p.terminal = streams.Err
	}
	return p
}

func (p *progress) due() bool { return p.terminal != nil && time.Now().After(p.next) }

func (p *progress) show(message string) {
	p.next, p.showing = time.Now().Add(100*time.Millisecond), true
	fmt.Fprint(p.terminal, "\r\x1b[K", printable.Line(message))
}

func (p *progress) clear() {
	if p.showing {
		fmt.Fprint(p.terminal, "\r\x1b[K")
	}
	p.showing = false
}

// step shows how far some numbered work has come.
func (p *progress) step(name string, number, of int) {
	switch {
	case !p.due():
	case of == 0:
		p.show(fmt.Sprintf("%s %d", name, number))
	default:
		p.show(fmt.Sprintf("%s %d of %d", name, number, of))
	}
}
