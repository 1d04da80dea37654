package text

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/api"
)

func TestColumnsAreThoseOfATerminal(t *testing.T) {
	for text, want := range map[string]int{"web": 3, "网站": 4, "ｗ": 2, "e\u0301": 1, "█░✓": 3, "a\x1bb": len(`a\x1bb`)} {
		if got := columns(text); got != want {
			t.Errorf("%q takes %d columns, want %d", text, got, want)
		}
	}
}

func TestWrappingKeepsEveryWordAndTheMargin(t *testing.T) {
	vocabulary := strings.Fields("a node, has: 3 replicas; 网站服务 é --assume team/web. topology.kubernetes.io/zone")
	wrapped := 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var spans []span
		var words []string
		for range 1 + random.IntN(40) {
			words = append(words, vocabulary[random.IntN(len(vocabulary))])
			spans = append(spans, span{words[len(words)-1] + " ", []style{"", bold}[random.IntN(2)]})
		}
		p := Terminal{Width: 50 + random.IntN(50)}.newPage(api.Words{})
		[]func(marker, ...span){p.line, p.quote}[seed%2](indent(4), spans...)
		if got := strings.Fields(strings.Join(p.out, " ")); !slices.Equal(got, words) {
			t.Fatalf("seed %d: got %q from %q", seed, p.out, words)
		}
		for _, line := range p.out {
			if columns(line) > p.Width || !strings.HasPrefix(line, "    ") || line[4] == ' ' {
				t.Fatalf("seed %d: %q is outside %d columns", seed, line, p.Width)
			}
		}
		wrapped += min(len(p.out)-1, 1)
	}
	if wrapped < 200 {
		t.Errorf("only %d texts were long enough to wrap", wrapped)
	}
}

func TestWhatPeopleCopyOrSearchForStaysOnOneLine(t *testing.T) {
	for width := 40; width < 100; width++ {
		p := Terminal{Width: width}.newPage(api.Words{})
		p.quote(indent(2), plain("The scheduler says: 0/9 nodes are available: 1 Insufficient memory, 8 node(s) had untolerated taint(s)."))
		p.line(indent(2), plain("To see all that runs there, use `kubectl get pods -A -o wide`, or else add --assume dead-node-deleted here."))
		for _, whole := range []string{
			"1 Insufficient memory", "8 node(s) had untolerated taint(s)", "`kubectl get pods -A -o wide`", "--assume dead-node-deleted",
		} {
			if !strings.Contains(strings.Join(p.out, "\n"), whole) {
				t.Errorf("at %d columns, %q is broken in %q", width, whole, p.out)
			}
		}
	}
}

func TestWideCharactersLineUpInATable(t *testing.T) {
	p := Terminal{}.newPage(api.Words{})
	p.table(0, [][]cell{{left(plain("网站")), right(plain("1"))}, {left(plain("web")), right(plain("10"))}})
	if want := []string{"网站   1", "web   10"}; !slices.Equal(p.out, want) {
		t.Errorf("got %q", p.out)
	}
}
