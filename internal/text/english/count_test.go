package english_test

import (
	"testing"

	"github.com/berth-scheduler/berth/internal/text/english"
)

func TestCount(t *testing.T) {
	for n, want := range map[int]string{
		0: "0 nodes", 1: "1 node", 999: "999 nodes", 1000: "1,000 nodes", 5_004_030: "5,004,030 nodes", -123: "-123 nodes",
	} {
		if got := english.Count(n, "node"); got != want {
			t.Errorf("%d is written %q, not %q", n, got, want)
		}
	}
}
