package redact

import (
	"testing"

	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

func TestEveryKindThatIsReadLiveIsSaved(t *testing.T) {
	for _, k := range object.Kinds {
		if k.Listing != object.NotListed && redactions[k.Name] == nil {
			t.Errorf("%s is read live, and a snapshot would lose it", k.Name)
		}
	}
	for name := range redactions {
		if object.Named(name) == nil {
			t.Errorf("%s is saved, and is not in the table", name)
		}
	}
}
