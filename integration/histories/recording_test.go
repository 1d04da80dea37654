//go:build integration

package histories

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// recording holds all that is needed to judge berth on one history, with no cluster.
type recording struct {
	Seed  uint64
	Story []string
	// Dump is the cluster just before File was applied.
	Dump []json.RawMessage
	File string
	// Refused names the objects of the file that kubectl did not apply, as KIND/NAME.
	Refused       []string
	Before, After state
	// Unsettled says why the cluster never came to rest, if so.
	Unsettled string
}

func recordingPath(dir string, seed uint64) string {
	return filepath.Join(dir, fmt.Sprintf("%d.json.gz", seed))
}

func (r recording) save(dir string) error {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(writer).Encode(r), writer.Close()); err != nil {
		return err
	}
	return os.WriteFile(recordingPath(dir, r.Seed), packed.Bytes(), 0o600)
}

func loadRecording(dir string, seed uint64) (r recording, err error) {
	packed, err := os.ReadFile(recordingPath(dir, seed))
	if err != nil {
		return r, err
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return r, err
	}
	err = json.NewDecoder(reader).Decode(&r)
	return r, err
}
