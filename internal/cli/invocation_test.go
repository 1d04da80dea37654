package cli

import (
	"strings"
	"testing"
)

func TestASuggestedCommandHoldsNoSecret(t *testing.T) {
	streams := Streams{args: strings.Fields("plan -f chart --set db.password=hunter2 -H ssh://me:hunter2@manager -o html")}
	got := strings.Join(pagesFor(newPlan(streams), streams).Flags, " ")
	if want := "-f chart --set YOUR-VALUE -H ssh://me:xxxxx@manager"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
