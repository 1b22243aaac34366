package cli

import (
	"github.com/spf13/cobra"
)

// addCompletions adds the command that prints a shell's completion script, and tells
// that script the values of flags.
func addCompletions(root *cobra.Command) {
	values := map[string][]string{"format": formats(), "log-format": {"text", "json"}, "log-level": {"debug", "info", "warn", "error"}}
	for _, c := range append(root.Commands(), root) {
		for name, words := range values { // these fail only for a command with no such flag
			_ = c.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
		}
		_ = c.MarkFlagDirname("data")
	}
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Short = "Print a script that completes riffle's commands in a shell"
	completion.Example = `  source <(riffle completion bash)
  riffle completion zsh > "${fpath[1]}/_riffle"
  riffle completion fish > ~/.config/fish/completions/riffle.fish`
}
