// Command release builds static archives of berth, with their checksums. Run it from the top of a clone.
package main

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	log.SetFlags(0)
	out := flag.String("to", "dist", "the `FOLDER` to write to")
	targets := flag.String("targets", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64", "`OS/ARCH` pairs, with commas")
	flag.Parse()
	if err := release(*out, strings.Split(*targets, ",")); err != nil {
		log.Fatal("release: ", err)
	}
}

func release(out string, targets []string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var checksums bytes.Buffer
	for _, target := range targets {
		system, arch, _ := strings.Cut(target, "/")
		name, archive, err := build(system, arch)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(archive), name)
		log.Print(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), checksums.Bytes(), 0o644)
}

func goCommand(env []string, args ...string) ([]byte, error) {
	command := exec.Command("go", args...)
	command.Env, command.Stderr = append(os.Environ(), env...), os.Stderr
	return command.Output()
}

// build returns one target's archive, and its file name.
func build(system, arch string) (name string, archive []byte, err error) {
	scratch, err := os.MkdirTemp("", "berth-release-")
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	path := filepath.Join(scratch, "berth")
	env := []string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=" + arch}
	if _, err := goCommand(env, "build", "-trimpath", "-ldflags=-s -w", "-o", path, "./cmd/berth"); err != nil {
		return "", nil, err
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return "", nil, err
	}
	c := contents{}
	c.binary, err = os.ReadFile(path)
	if err != nil {
		return "", nil, err
	}
	c.licence, err = os.ReadFile("LICENSE")
	if err != nil {
		return "", nil, err
	}
	c.notices, err = notices(env)
	if err != nil {
		return "", nil, err
	}
	name = fmt.Sprintf("berth_%s_%s_%s", strings.Trim(info.Main.Version, "()"), system, arch)
	if system == "windows" {
		archive, err = c.zip()
		return name + ".zip", archive, err
	}
	archive, err = c.tarball()
	return name + ".tar.gz", archive, err
}
