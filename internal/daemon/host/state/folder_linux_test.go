package state_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/moby/sys/atomicwriter"

	"github.com/berth-scheduler/berth/internal/daemon/host/state"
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

// openWhole opens a sample that berth up wrote, and that must never be edited. migrate says what opening it changes.
func openWhole(t *testing.T, name string, migrate func(stored map[string]any)) *state.State {
	t.Helper()
	sample, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	s, err := load(t, sample)
	if err != nil {
		t.Fatal(err)
	}
	var stored, kept map[string]any
	if err := errors.Join(json.Unmarshal(sample, &stored), json.Unmarshal(s.Encode(), &kept)); err != nil {
		t.Fatal(err)
	}
	migrate(stored)
	if !reflect.DeepEqual(stored, kept) {
		t.Errorf("something was lost:\n%s", s.Encode())
	}
	return s
}

func TestVersion1OpensWhole(t *testing.T) {
	s := openWhole(t, "version-1.json", func(stored map[string]any) { stored["version"], stored["earlierVolumes"] = 2.0, true })
	db := s.Replicas[0]
	if db.Name != "db-0" || db.Phase != state.Running || db.Containers[1].Resources.Limits.Memory != 32<<20 ||
		s.History[0].Limit != 16<<20 {
		t.Errorf("got %+v and %+v", db, s.History)
	}
}

func TestVersion2OpensWhole(t *testing.T) {
	s := openWhole(t, "version-2.json", func(map[string]any) {})
	if len(s.VolumeUsers) != 1 || len(s.Replicas) != 1 || s.Replicas[0].Phase != state.Succeeded {
		t.Errorf("got %s", s.Encode())
	}
}

func TestANewFolderInheritsNoVolumes(t *testing.T) {
	dir := t.TempDir()
	var ids []string
	// The first up may fail before it starts anything.
	for range 2 {
		folder, err := state.Open(dir)
		if err != nil {
			t.Fatal(err)
		}
		s, err := folder.Load()
		folder.Close()
		if err != nil || s.EarlierVolumes {
			t.Fatalf("got %+v, %v", s, err)
		}
		ids = append(ids, s.ID)
	}
	if ids[0] != ids[1] {
		t.Errorf("its volumes are named after both %q", ids)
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
