package read

import (
	"testing"

	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

func TestEveryKindOfTheTableHasOneReader(t *testing.T) {
	for _, k := range object.Kinds {
		_, inPart := partialReaders[k.Name]
		if whole := readers[k.Name] != nil; whole == k.Partial || inPart != k.Partial {
			t.Errorf("%s is Partial: %t, but is read whole: %t, and in part: %t", k.Name, k.Partial, whole, inPart)
		}
	}
	if got, want := len(readers)+len(partialReaders), len(object.Kinds); got != want {
		t.Errorf("there are %d readers for %d kinds", got, want)
	}
}
