package host

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestAStalledReaderHoldsUpOnlyTheReplicas(t *testing.T) {
	reader, writer := io.Pipe()
	o := newOutput(writer)
	const said = queuedLines + 10
	for i := range said {
		o.say("%d", i)
	}
	go func() {
		fmt.Fprint(&prefixWriter{replicaLog: o, prefix: "web"}, "one\ttwo\x1b\n")
		o.drain(nil)
		_ = writer.Close() // it cannot fail
	}()
	text, _ := io.ReadAll(reader)
	kept := strings.Count(string(text), "berth: ")
	for _, want := range []string{"berth: 0\nberth: 1\n", "web | one\ttwo\\x1b\n",
		fmt.Sprintf("so %d of berth's own lines were left out", said-kept)} {
		if !strings.Contains(string(text), want) {
			t.Errorf("%q is not in the log, which ends %q", want, text[len(text)-200:])
		}
	}
}
