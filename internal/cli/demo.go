package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

const demoQuery = `SELECT window_end, frequent_itemsets(items, support => 0.05, min_size => 3)
FROM read('gen://baskets', rows => 500000) [LAST 100000 ROWS EVERY 100000 ROWS]`

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Find drifting patterns in a stream of shopping baskets",
		Args:  noArguments,
		RunE: func(*cobra.Command, []string) error {
			if _, err := fmt.Fprintf(a.screen, "%s\n\n", demoQuery); err != nil {
				return err
			}
			return (&job{app: a, format: "table"}).run(demoQuery)
		},
	}
}
