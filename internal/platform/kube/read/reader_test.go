package read

import (
	"testing"

	"github.com/berth-scheduler/berth/internal/platform/kube/object"
	"github.com/berth-scheduler/berth/internal/platform/kube/redact"
)

func TestEveryKindOfTheTableIsReadAndEveryListedOneIsSaved(t *testing.T) {
	for _, k := range object.Kinds {
		if hasReader := readers[k.Name] != nil; hasReader == k.Partial {
			t.Errorf("%s has a reader: %t", k.Name, hasReader)
		}
		if k.Listing != object.NotListed && redact.Redactions[k.Name] == nil {
			t.Errorf("%s is read live, and a snapshot would lose it", k.Name)
		}
	}
}
