package main

import (
	"os/exec"
	"path/filepath"
	"testing"
)

func build(b *testing.B) (binary string) {
	binary = filepath.Join(b.TempDir(), "berth.exe")
	if printed, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, printed)
	}
	return binary
}

// BenchmarkSmallPlan times the whole process, from its start to its exit.
func BenchmarkSmallPlan(b *testing.B) {
	binary := build(b)
	for b.Loop() {
		if err := exec.Command(binary, "plan", "-f", "../../examples/shop").Run(); err != nil {
			b.Fatal(err)
		}
	}
}
