// Command berth says where containers will land, and what will get stuck, before a deploy.
package main

import (
	"os"

	"github.com/berth-scheduler/berth/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
