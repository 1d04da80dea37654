package host

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth-scheduler/berth/internal/text/printable"
)

// replicaLog keeps the lines of berth and of all replicas whole, and in order. A reader that stalls, such as
// a pager, holds up the replicas' lines but never berth's own, which are logged with the host's lock held.
type replicaLog struct {
	lines   chan line
	dropped atomic.Int64
	warned  sync.Map
}

type line struct {
	text string
	// written is nil if nobody waits for it.
	written chan struct{}
}

// queuedLines is how many of berth's own lines can wait for the reader.
const queuedLines = 20 * MaxReplicas

func newOutput(to io.Writer) *replicaLog {
	o := &replicaLog{lines: make(chan line, queuedLines)}
	go func() {
		for next := range o.lines {
			if len(o.lines) == 0 && o.dropped.Load() > 0 {
				next.text += fmt.Sprintf("warning: nothing was reading this log, so %d of berth's own lines were left out\n",
					o.dropped.Swap(0))
			}
			fmt.Fprint(to, next.text)
			if next.written != nil {
				close(next.written)
			}
		}
	}()
	return o
}

func (o *replicaLog) queue(text string) {
	select {
	case o.lines <- line{text: text}:
	default:
		o.dropped.Add(1)
	}
}

// write returns once the text, and all before it, has been written.
func (o *replicaLog) write(text string) {
	written := make(chan struct{})
	o.lines <- line{text, written}
	<-written
}

// drain waits for the reader to take all that has been said. After a signal it waits only a moment.
func (o *replicaLog) drain(signals <-chan os.Signal) {
	drained := make(chan struct{})
	go func() { o.write(""); close(drained) }()
	select {
	case <-drained:
	case <-signals:
		closedWithin(drained, time.Second, nil)
	}
}

func lineOf(prefix, text string) string {
	columns := strings.Split(text, "\t")
	for i := range columns {
		columns[i] = printable.Line(columns[i])
	}
	return fmt.Sprintln(printable.Line(prefix), strings.Join(columns, "\t"))
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

func (o *replicaLog) say(format string, args ...any) {
	o.queue(lineOf("berth:", fmt.Sprintf(format, args...)))
}

func (o *replicaLog) warn(message string) { o.queue(lineOf("warning:", message)) }

func (o *replicaLog) warnOnce(message string) {
	if _, repeated := o.warned.LoadOrStore(message, true); !repeated {
		o.warn(message)
	}
}

// prefixWriter passes on one container's output, line by line.
type prefixWriter struct {
	*replicaLog
	prefix  string
	partial []byte
}

// longestLine is where a line with no end is cut.
const longestLine = 16 << 10

func (p *prefixWriter) Write(text []byte) (int, error) {
	for part := range bytes.Lines(text) {
		p.partial = append(p.partial, part...)
		if part[len(part)-1] == '\n' || len(p.partial) >= longestLine {
			p.flush()
		}
	}
	return len(text), nil
}

func (p *prefixWriter) flush() {
	if len(p.partial) > 0 {
		p.write(lineOf(p.prefix+" |", strings.TrimRight(string(p.partial), "\r\n")))
	}
	p.partial = p.partial[:0]
}
