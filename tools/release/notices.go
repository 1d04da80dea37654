package main

import (
	"bytes"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var legalName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)`)

// notices gathers the licences of all that is linked in, Go's own library included.
func notices(env []string) ([]byte, error) {
	const origin = "{{if .Standard}}Go {{.Root}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Dir}}{{end}}"
	listed, err := goCommand(env, "list", "-deps", "-f", origin, "./cmd/berth")
	if err != nil {
		return nil, err
	}
	dirs := map[string]string{}
	for line := range strings.Lines(string(listed)) {
		if module, dir, found := strings.Cut(strings.TrimSpace(line), " "); found {
			dirs[module] = dir
		}
	}
	var all bytes.Buffer
	for _, module := range slices.Sorted(maps.Keys(dirs)) {
		entries, err := os.ReadDir(dirs[module])
		if err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return entry.IsDir() || !legalName.MatchString(entry.Name()) })
		if len(entries) == 0 {
			// No error, since a distribution's Go keeps its licence elsewhere.
			log.Printf("warning: the notices lack %s, which has no licence file in %s", module, dirs[module])
		}
		for _, entry := range entries {
			text, err := os.ReadFile(filepath.Join(dirs[module], entry.Name()))
			if err != nil {
				return nil, err
			}
			fmt.Fprintf(&all, "==== %s: %s\n\n%s\n", module, entry.Name(), text)
		}
	}
	return all.Bytes(), nil
}
