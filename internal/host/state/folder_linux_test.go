package state_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/moby/sys/atomicwriter"

	"github.com/berth-scheduler/berth/internal/host/state"
)

func load(t *testing.T, text []byte) (*state.State, error) {
	t.Helper()
	folder, err := state.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	if err := folder.Save(text); err != nil {
		t.Fatal(err)
	}
	return folder.Load()
}

// The sample was written by berth up. It must never be edited.
func TestVersion1OpensWhole(t *testing.T) {
	sample, err := os.ReadFile(filepath.Join("testdata", "version-1.json"))
	if err != nil {
		t.Fatal(err)
	}
	s, err := load(t, sample)
	if err != nil {
		t.Fatal(err)
	}
	var stored, kept map[string]any
	if json.Unmarshal(sample, &stored) != nil || json.Unmarshal(s.Encode(), &kept) != nil || !reflect.DeepEqual(stored, kept) {
		t.Errorf("something was lost:\n%s", s.Encode())
	}
	if db := s.Replicas[0]; db.Name != "db-0" || db.Phase != state.Running || db.Containers[1].Resources.Limits.Memory != 32<<20 || s.History[0].Limit != 16<<20 {
		t.Errorf("got %+v and %+v", db, s.History)
	}
}

func TestAnUnfinishedSaveIsClearedAway(t *testing.T) {
	dir := t.TempDir()
	// The library's own file, as a kill before its rename would leave it.
	unfinished, err := atomicwriter.New(filepath.Join(dir, "state.json"), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer unfinished.Close() //nolint:errcheck // its file has gone
	folder, err := state.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	if left, _ := os.ReadDir(dir); len(left) != 1 || left[0].Name() != "lock" {
		t.Errorf("it holds %v", left)
	}
}

func TestADamagedStateIsRefused(t *testing.T) {
	const head = `{"kind": "UpState", "version": 1, `
	for _, text := range []string{
		"", head, "[]", `{"kind": "Other"}`, head + `"id": "../x"}`, head + `"id": "a", "replicas": [null]}`,
		head + `"id": "a", "replicas": [{"id": ".."}]}`, head + `"id": "a", "replicas": [{"id": "b", "containers": [null]}]}`,
	} {
		if _, err := load(t, []byte(text)); err == nil || !strings.Contains(err.Error(), "state.json cannot be read") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
