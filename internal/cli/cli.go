// Package cli is the riffle command: its flags, files, signals and exit statuses.
package cli

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/terminal"
)

// app is what the commands share.
type app struct {
	stdout, stderr terminal.Stream
	screen         *terminal.Screen
}

// Main runs the command with these arguments, and returns its exit status. It takes
// over the signals and the runtime's settings, so the process should then end.
func Main(args []string) int {
	a := &app{stdout: terminal.Inspect(os.Stdout), stderr: terminal.Inspect(os.Stderr)}
	a.screen = terminal.NewScreen(a.stdout, a.stderr)
	root := a.rootCommand()
	for i, arg := range args {
		if strings.HasPrefix(arg, "--") && strings.Contains(arg, "\n") {
			args[i] = " " + arg // not a flag, but SQL that opens with a comment
		}
	}
	root.SetArgs(args)
	return a.report(root.Execute())
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "riffle",
		Short: "Query and mine data streams in SQL",
		Long:  "Riffle queries and mines data streams in SQL: files, pipes, brokers and generators.\nWith no command, it opens a shell on a terminal. To pipe in a script, use riffle run -f -.",
		Example: `  riffle demo
  riffle serve --demo
  riffle --server http://127.0.0.1:7420
  riffle run "SELECT city, sum(kwh) FROM 'meters.csv' GROUP BY city"
  riffle gen flows --rate 1000 | riffle run "SELECT proto, count(*) FROM stdin [LAST 5 SECONDS] GROUP BY proto"`,
		Args:          cobra.ArbitraryArgs,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	a.openShell(root)
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetFlagErrorFunc(flagMistake)
	root.AddCommand(a.runCommand(), a.demoCommand(), a.genCommand(), a.serveCommand(), a.minerCommand(), a.forgetCommand(), a.backupCommand(), a.restoreCommand(), a.versionCommand())
	addCompletions(root)
	return root
}

// noCommand runs when the first argument names no command.
func noCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return root.Help()
	}
	if strings.ContainsAny(args[0], " \n") {
		return mistakef(`a query needs a command, as in: riffle run "SELECT 1"`)
	}
	if isFile(args[0]) {
		return notSQL(args[0])
	}
	var names []string
	for _, c := range root.Commands() {
		names = append(names, c.Name())
	}
	return mistakef("there is no command %s; %s", args[0], suggest(args[0], names))
}

// suggest returns the end of a message about a name that is none of names.
func suggest(name string, names []string) string {
	if near, ok := sql.Nearest(name, names); ok {
		return "did you mean " + near + "?"
	}
	return "use one of " + strings.Join(names, ", ")
}

func flagMistake(c *cobra.Command, err error) error {
	if before := c.Flags().Args(); !c.HasParent() && len(before) > 0 {
		return noCommand(c, before)
	}
	if name, unknown := strings.CutPrefix(err.Error(), "unknown flag: "); unknown {
		var names []string
		c.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				names = append(names, "--"+f.Name)
			}
		})
		return mistakef("%s has no flag %s; %s", c.CommandPath(), name, suggest(name, names))
	}
	return mistakef("%v; see %s --help", err, c.CommandPath())
}

func noArguments(c *cobra.Command, args []string) error {
	if len(args) > 0 {
		return mistakef("%s takes no arguments", c.CommandPath())
	}
	return nil
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  riffle version",
		Args:    noArguments,
		RunE: func(c *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(a.screen, c.Root().Version)
			return err
		},
	}
}

func version() string {
	name := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		name = info.Main.Version
	}
	return fmt.Sprintf("riffle %s %s %s/%s", name, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
