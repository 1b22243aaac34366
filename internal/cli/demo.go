package cli

import (
	"io"

	"github.com/spf13/cobra"
)

const (
	demoBefore = `Which products are bought together, and how does that change? Here are 800,000
made-up shopping baskets, with patterns planted in them that fade in and out.
After every 100,000, this query finds each set of three or more products that is
in at least 3% of the last 200,000:
`
	demoQuery = `
  SELECT window_end, frequent_itemsets(items, support => 0.03, min_size => 3)
  FROM read('gen://baskets', rows => 800000, patterns => 3, seed => 114)
       [LAST 200000 ROWS EVERY 100000 ROWS]
  ORDER BY count DESC

`
	demoAfter = `
The support of a set is the share of the window's baskets that hold it. Follow
one set down the table: it rises, peaks, and gives way to another.

Next, watch a live stream, and stop it with Ctrl-C:
  riffle gen flows --rate 1000 |
  riffle run "SELECT router, sum(bytes) FROM stdin [LAST 5 SECONDS] GROUP BY 1"
`
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "demo",
		Short:   "Find drifting patterns in a stream of shopping baskets",
		Example: "  riffle demo\n  riffle serve --demo    # more, live, in a browser",
		Args:    noArguments,
		RunE: func(*cobra.Command, []string) error {
			if _, err := io.WriteString(a.screen, demoBefore+demoQuery); err != nil {
				return err
			}
			if err := (&job{app: a, format: "table"}).run(demoQuery); err != nil {
				return err
			}
			_, err := io.WriteString(a.screen, demoAfter)
			return err
		},
	}
}
