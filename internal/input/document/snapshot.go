package document

import (
	"slices"
	"strings"
)

// IsSnapshot reports whether an object is one of berth's snapshots, of any version.
func IsSnapshot(apiVersion, kind string) bool {
	return kind == "Snapshot" && strings.HasPrefix(apiVersion, "berth/")
}

// readSnapshot visits what precedes a snapshot's items, so that its version is
// checked before any of them is read, and then streams the items.
func (j *jsonStream) readSnapshot(meta typeMeta) error {
	j.inSnapshot, j.limits.anySize = true, true
	header := slices.Concat(j.input.upTo(j.decoder.InputOffset()), []byte(":[]}"))
	err := j.visit(&Document{Start: j.at(j.input.line), JSON: header, APIVersion: meta.apiVersion, Kind: meta.kind, Found: j.found}, nil)
	if err != nil {
		return err
	}
	return j.readItems(nil)
}
