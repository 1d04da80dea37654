package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"testing/fstest"
	"time"
)

type contents struct{ binary, licence, notices []byte }

// files has no times of its own, so that one commit always gives the same archive.
func (c contents) files(binaryName string) fstest.MapFS {
	earliestInZip := time.Date(1980, 1, 2, 0, 0, 0, 0, time.UTC)
	return fstest.MapFS{
		binaryName:            {Data: c.binary, Mode: 0o755, ModTime: earliestInZip},
		"LICENSE":             {Data: c.licence, Mode: 0o644, ModTime: earliestInZip},
		"THIRD-PARTY-NOTICES": {Data: c.notices, Mode: 0o644, ModTime: earliestInZip},
	}
}

func (c contents) zip() ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	err := errors.Join(archive.AddFS(c.files("berth.exe")), archive.Close())
	return out.Bytes(), err
}

// tarball adds the names by which kubectl and docker find their plugins.
func (c contents) tarball() ([]byte, error) {
	files := c.files("berth")
	for _, name := range []string{"kubectl-berth", "kubectl_complete-berth", "docker-berth"} {
		files[name] = &fstest.MapFile{Data: []byte("berth"), Mode: fs.ModeSymlink | 0o755, ModTime: files["berth"].ModTime}
	}
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	err := errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
	return out.Bytes(), err
}
