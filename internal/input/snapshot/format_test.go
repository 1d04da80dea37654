package snapshot_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/internal/input/document"
	"github.com/berth-scheduler/berth/internal/input/snapshot"
)

func kindsIn(text []byte) (kinds []string, err error) {
	reader := document.Reader{Visit: func(doc *document.Document) error {
		kinds = append(kinds, doc.Kind)
		if snapshot.IsHeader(doc) {
			return snapshot.CheckHeader(doc)
		}
		return nil
	}}
	err = reader.Read("saved.json", bytes.NewReader(text))
	return kinds, err
}

func TestASnapshotCutAnywhereIsRefused(t *testing.T) {
	var saved bytes.Buffer
	w := snapshot.NewWriter(&saved)
	if err := errors.Join(w.Add([]byte(`{"apiVersion":"v1","kind":"Node"}`)),
		w.Add([]byte(`{"apiVersion":"v1","kind":"Pod"}`)), w.Close()); err != nil {
		t.Fatal(err)
	}
	whole := bytes.TrimSpace(saved.Bytes())
	if kinds, err := kindsIn(whole); err != nil || !slices.Equal(kinds, []string{"Snapshot", "Node", "Pod"}) {
		t.Fatalf("the whole snapshot gives %v, %v", kinds, err)
	}
	for size := 1; size < len(whole); size++ {
		_, err := kindsIn(whole[:size])
		if pastHeader := size > bytes.IndexByte(whole, '['); err == nil || pastHeader && !strings.Contains(err.Error(), "cut short") {
			t.Errorf("%q gives %v", whole[:size], err)
		}
	}
}

func TestSaltsHideEqualTemplatesButNotFromAFile(t *testing.T) {
	earlier := snapshot.NewSalt().Seal("web", "web")
	later := snapshot.NewSalt().Seal("web", "web")
	if earlier[:32] == later[:32] {
		t.Errorf("two snapshots hold %s and %s", earlier, later)
	}
	var saved snapshot.Fingerprints
	saved.Add(earlier)
	saved.Add(later)
	for plain, want := range map[string]string{"web": later, "db": "db"} {
		if got := saved.Match(plain); got != want {
			t.Errorf("%s matches %s, want %s", plain, got, want)
		}
	}
}

func TestASecretIsToldApartOnlyWithinItsScope(t *testing.T) {
	salt := snapshot.NewSalt()
	prod := salt.Within("prod").Seal("web with hunter2", "web")
	if salt.Within("prod").Seal("web with hunter2", "web") != prod || salt.Within("prod").Seal("web with another", "web") == prod {
		t.Error("two revisions of one workload cannot be compared")
	}
	if salt.Within("staging").Seal("web with hunter2", "web") == prod {
		t.Error("two namespaces are seen to have the same password")
	}
	var saved snapshot.Fingerprints
	saved.Add(prod)
	if saved.Match("web with hunter2") == prod || !snapshot.MatchesButForSecrets(prod, "web") || snapshot.MatchesButForSecrets(prod, "db") {
		t.Errorf("%s matches the wrong templates", prod)
	}
}
