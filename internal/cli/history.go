package cli

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/sql"
)

const historyLength = 1000

// history is what was typed in the shell. Its file has an entry a line, quoted as in
// Go. The shell works without the file, so failures to use it are passed over.
type history struct {
	path    string
	entries []string
}

func openHistory() *history {
	path, set := os.LookupEnv("RIFFLE_HISTORY")
	if home, err := os.UserHomeDir(); !set && err == nil {
		path = filepath.Join(home, ".riffle_history")
	}
	text, _ := os.ReadFile(path)
	h, lines := &history{path: path}, strings.SplitAfter(string(text), "\n")
	kept := lines[max(len(lines)-historyLength-1, 0):]
	if len(lines) > 2*historyLength {
		_ = writeSecret(path, strings.Join(kept, ""))
	}
	for _, line := range kept {
		if entry, err := strconv.Unquote(strings.TrimSpace(line)); err == nil {
			h.entries = append(h.entries, entry)
		}
	}
	return h
}

// add returns all the entries. One that may hold a secret stays out of the file.
func (h *history) add(entry string) []string {
	if n := len(h.entries); n > 0 && h.entries[n-1] == entry {
		return h.entries
	}
	if h.entries = append(h.entries, entry); withoutSecrets(entry) != entry {
		return h.entries
	}
	if f, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = f.WriteString(strconv.Quote(entry) + "\n")
		_ = f.Close()
	}
	return h.entries
}

// withoutSecrets returns a script as it was written, except for the statements that
// hold secrets. Of one that cannot be parsed it returns nothing.
func withoutSecrets(script string) string {
	statements, err := sql.Parse(script)
	if err != nil {
		return ""
	}
	var text strings.Builder
	at := 0
	for _, st := range statements {
		if masked := sql.Format(connect.MaskSQL(st)); masked != sql.Format(st) {
			text.WriteString(script[at:st.Range().Pos] + masked)
			at = st.Range().End
		}
	}
	return text.String() + script[at:]
}
