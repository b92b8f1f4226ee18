// Headroom transcodes video in chunks, on well-placed cores.
package main

import (
	"os"

	"headroom/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
