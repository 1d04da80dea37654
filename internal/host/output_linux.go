package host

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/berth-scheduler/berth/internal/report"
)

// output keeps the lines of berth and of all replicas whole.
type output struct {
	writing sync.Mutex
	to      io.Writer
	warned  sync.Map
}

func (o *output) print(prefix, text string) {
	columns := strings.Split(text, "\t")
	for i := range columns {
		columns[i] = report.Printable(columns[i])
	}
	o.writing.Lock()
	defer o.writing.Unlock()
	fmt.Fprintln(o.to, report.Printable(prefix), strings.Join(columns, "\t"))
}

func (o *output) say(format string, args ...any) { o.print("berth:", fmt.Sprintf(format, args...)) }

func (o *output) warn(message string) { o.print("warning:", message) }

func (o *output) warnOnce(message string) {
	if _, repeated := o.warned.LoadOrStore(message, true); !repeated {
		o.warn(message)
	}
}

// prefixed passes on one container's output, line by line.
type prefixed struct {
	*output
	prefix  string
	partial []byte
}

// longestLine is where a line with no end is cut.
const longestLine = 16 << 10

func (p *prefixed) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		p.partial = append(p.partial, line...)
		if line[len(line)-1] == '\n' || len(p.partial) >= longestLine {
			p.flush()
		}
	}
	return len(text), nil
}

func (p *prefixed) flush() {
	if len(p.partial) > 0 {
		p.print(p.prefix+" |", strings.TrimRight(string(p.partial), "\r\n"))
	}
	p.partial = p.partial[:0]
}
