// Command berth says where containers will land, and what will get stuck, before a deploy.
package main

import (
	"os"
	"runtime"

	"github.com/berth-scheduler/berth/internal/cli"
)

func main() {
	// Reading makes much short-lived garbage while the heap is still small. This
	// block is never touched, so it takes no memory, but it spares the collector
	// its first dozen cycles.
	ballast := make([]byte, 48<<20)
	status := cli.Main(os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
	runtime.KeepAlive(ballast)
	os.Exit(status)
}
