package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/httpapi"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/terminal"
)

// complete is a terminal.Editor's Complete.
func (s *shell) complete(before, text string) (word string, options []string) {
	if strings.Count(before, "'")%2 == 1 {
		word = before[strings.LastIndexByte(before, '\'')+1:]
		return word, sources(word, s.server == "")
	}
	if s.catalog == nil {
		catalog, err := s.readCatalog()
		if err != nil {
			return "", nil // the next statement will report it
		}
		s.catalog = catalog
	}
	var columns []string
	if s.server == "" {
		columns = sourceColumns(text)
	}
	return names(s.catalog, columns, before, text)
}

// names completes a word. After FROM and its like it is an object; elsewhere it may
// also be one of columns, or a column of an object that the text names.
func names(catalog *httpapi.Catalog, columns []string, before, text string) (word string, options []string) {
	lead := strings.TrimRightFunc(before, terminal.IsWordRune)
	word = before[len(lead):]
	offer := func(name, spelling string) {
		if strings.HasPrefix(strings.ToLower(name), strings.ToLower(word)) {
			options = append(options, spelling)
		}
	}
	wantsObject := regexp.MustCompile(`(?i)(\b(from|join|into|subscribe|describe|global)|\\d)\s+$`).MatchString(lead)
	for _, o := range catalog.Objects {
		if wantsObject || word != "" {
			offer(o.Name, sql.QuoteName(o.Name))
		}
		for _, c := range o.Columns {
			if strings.Contains(strings.ToLower(text), strings.ToLower(o.Name)) {
				columns = append(columns, c.Name)
			}
		}
	}
	if wantsObject {
		return word, sorted(options)
	}
	for _, name := range columns {
		offer(name, sql.QuoteName(name))
	}
	if word == "" {
		return word, sorted(options)
	}
	for _, f := range catalog.Functions {
		offer(f.Name, f.Name+"(")
	}
	for _, keyword := range catalog.Keywords {
		if word != strings.ToLower(word) {
			keyword = strings.ToUpper(keyword)
		}
		offer(keyword, keyword)
	}
	return word, sorted(options)
}

func sorted(options []string) []string { return slices.Compact(slices.Sorted(slices.Values(options))) }

// sourceColumns returns the columns of the generators and regular files that a text
// names. It opens nothing else, since that might wait or be used up.
func sourceColumns(text string) (columns []string) {
	for _, match := range regexp.MustCompile(`'([^']+)'`).FindAllStringSubmatch(text, 8) {
		if info, err := os.Stat(match[1]); !strings.HasPrefix(match[1], "gen://") && (err != nil || !info.Mode().IsRegular()) {
			continue
		}
		if statements, err := sql.Parse("SELECT * FROM " + match[0]); err == nil {
			fields, _ := engine.NewSession(engine.Config{}).Describe(statements[0]) // it may hold no rows
			for _, f := range fields {
				columns = append(columns, f.Name)
			}
		}
	}
	return columns
}

// sources returns the generators, and perhaps the paths, that start with prefix.
func sources(prefix string, paths bool) (options []string) {
	for _, g := range connect.Generators() {
		if uri := "gen://" + g.Name + "'"; prefix != "" && strings.HasPrefix(uri, prefix) {
			options = append(options, uri)
		}
	}
	dir, start := filepath.Split(prefix)
	entries, _ := os.ReadDir(filepath.Clean(dir)) // what cannot be listed is not offered
	for _, entry := range entries {
		if name := entry.Name(); paths && strings.HasPrefix(name, start) && (start != "" || name[0] != '.') {
			options = append(options, dir+name+map[bool]string{true: "/", false: "'"}[entry.IsDir()])
		}
	}
	return options
}
