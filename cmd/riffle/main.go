// Command riffle queries and mines data streams in SQL.
package main

import (
	"os"

	"github.com/riffledb/riffle/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
