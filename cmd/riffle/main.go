// Command riffle queries and mines data streams in SQL.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/sql"
)

func main() {
	text := os.Args[len(os.Args)-1]
	err := engine.NewSession(engine.Config{Stdin: os.Stdin}).Run(context.Background(), text, engine.Encode(os.Stdout, "csv"))
	if mistake, ok := errors.AsType[*sql.Error](err); ok {
		fmt.Fprintln(os.Stderr, mistake.Render(text))
		os.Exit(2)
	} else if fault, ok := errors.AsType[*engine.Fault](err); ok {
		fmt.Fprintf(os.Stderr, "%v\n%s", fault, fault.Stack)
		os.Exit(1)
	} else if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
