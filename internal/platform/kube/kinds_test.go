package kube

import (
	"testing"

	"github.com/berth-scheduler/berth/internal/platform/kube/object"
)

func TestEveryKindOfTheTableIsReadAndEveryListedOneIsSaved(t *testing.T) {
	for _, k := range object.Kinds {
		if hasReader := readers[k.Name] != nil; hasReader == k.Partial {
			t.Errorf("%s has a reader: %t", k.Name, hasReader)
		}
		if k.Listing != object.NotListed && redactions[k.Name] == nil {
			t.Errorf("%s is read live, and a snapshot would lose it", k.Name)
		}
	}
}
