package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/sql"
)

func (a *app) genCommand() *cobra.Command {
	var kinds []string
	help := "Write made-up rows. The same seed gives the same rows.\n\nKinds:"
	for _, g := range connect.Generators() {
		kinds, help = append(kinds, g.Name), help+fmt.Sprintf("\n  %-20s %s (%s)", g.Name, g.Help, g.Format)
	}
	var options []string
	j := &job{app: a, generating: true}
	c := &cobra.Command{
		Use:   "gen KIND",
		Short: "Write made-up rows to try queries on",
		Long:  help,
		Example: `  riffle gen baskets --rows 1000000 -o baskets.dat
  riffle gen nexmark/bid --rows 100000 --seed 7 --format csv
  riffle gen meters --rows 5000 --option meters=50
  riffle gen flows --rate 1000 | riffle run "SELECT proto, count(*) FROM stdin [LAST 5 SECONDS] GROUP BY proto"`,
		ValidArgs: kinds,
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) != 1 {
				return mistakef("name one kind of rows: %s", strings.Join(kinds, ", "))
			}
			at := slices.Index(kinds, args[0])
			if at < 0 {
				return mistakef("there is no generator %s; %s", args[0], suggest(args[0], kinds))
			}
			for _, name := range []string{"rows", "seed", "rate"} {
				if flag := c.Flag(name); flag.Changed {
					options = append(options, name+"="+flag.Value.String())
				}
			}
			return j.generate(connect.Generators()[at], options)
		},
	}
	flags := c.Flags()
	flags.Int64("rows", 0, "stop after `N` rows (default never, or where the kind ends)")
	flags.Int64("seed", 1, "the `number` that picks the rows")
	flags.Float64("rate", 0, "write `R` rows a second (default as fast as they are taken)")
	flags.StringArrayVar(&options, "option", nil, "set an option of the generator: `name=number`; may be repeated")
	j.outputFlags(flags, "the kind's own")
	j.declareThreads(flags)
	return c
}

// generate writes the rows of g. Each option is name=number.
func (j *job) generate(g connect.Generator, options []string) error {
	query := "SELECT * FROM read('gen://" + g.Name + "'"
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		if _, err := strconv.ParseFloat(value, 64); err != nil || name == "" {
			return mistakef("--option takes name=number, not %s", option)
		}
		query += ", " + sql.QuoteName(name) + " => " + value
	}
	j.usualFormat = g.Format
	err := j.run(query + ")")
	if mistake, ok := errors.AsType[*sql.Error](err); ok {
		return mistakef("%v", mistake) // the user has not seen the query
	}
	return err
}
