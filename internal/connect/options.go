package connect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/sql"
)

// fileOptions are the options of files and pipes.
type fileOptions struct {
	format.Reading
	encoding encoding.Encoding // nil for UTF-8
	skip     bool              // set bad records aside
	follow   bool
	// rotatedAfter, unless zero, is when following began, by the times of the files.
	rotatedAfter time.Time
}

func parseFileOptions(opts Options, env Env) (_ *fileOptions, err error) {
	o := &fileOptions{}
	o.Parsing.Zone, o.Strict = env.Zone, env.Strict
	setters := map[string]func(any) error{
		"columns":       textOption(func(s string) (err error) { o.Columns, err = parseColumns(s); return err }),
		"date_order":    textOption(func(s string) (err error) { o.DateOrder, err = chooseWord(s, []string{"dmy", "mdy"}); return err }),
		"decimal":       textOption(o.setDecimal),
		"delimiter":     textOption(o.setDelimiter),
		"encoding":      textOption(o.setEncoding),
		"format":        textOption(func(s string) (err error) { o.Format, err = chooseWord(s, format.Inputs()); return err }),
		"header":        flagOption(func(on bool) { o.Header = &on }),
		"header_rows":   o.setHeaderRows,
		"follow":        flagOption(func(on bool) { o.follow = on }),
		"rotated_after": textOption(func(s string) (err error) { o.rotatedAfter, err = time.Parse(time.RFC3339, s); return err }),
		"units":         flagOption(func(on bool) { o.Units = &on }),
		"totals":        textOption(func(s string) (err error) { o.Totals, err = chooseWord(s, []string{"skip", "keep"}); return err }),
		"log_format":    textOption(func(s string) (err error) { o.LogFormat, err = format.ParseLogFormat(s); return err }),
		"pattern":       textOption(func(s string) (err error) { o.Pattern, err = format.ParsePattern(s); return err }),
		"null":          o.addNulls,
		"on_error":      textOption(o.setOnError),
		"quote":         textOption(o.setQuote),
		"time_format":   textOption(func(s string) error { o.Parsing.TimeFormat = s; return nil }),
		"types":         textOption(func(s string) (err error) { o.Types, err = parseColumns(s); return err }),
	}
	for _, name := range slices.Sorted(maps.Keys(opts)) {
		set := setters[name]
		if set == nil {
			names := append(slices.Sorted(maps.Keys(setters)), "time", "lateness", "diff", "rate", "sample", "sampled_at")
			return nil, &OptionError{name, fmt.Sprintf("unknown option %q; %s", name, suggest(name, names))}
		}
		if err := set(opts[name]); err != nil {
			return nil, &OptionError{name, fmt.Sprintf("%s: %v", name, err)}
		}
	}
	if o.Columns != nil && o.Types != nil {
		return nil, &OptionError{"types", "types is for inferred columns, and these are declared; give one of the two"}
	}
	if o.LogFormat != nil {
		err = o.imply("log_format", format.AccessLog)
	}
	if o.Pattern != nil {
		err = cmp.Or(err, o.imply("pattern", format.Regex))
	}
	return o, err
}

// imply sets the format that an option is for.
func (o *fileOptions) imply(option, name string) error {
	if o.Format = cmp.Or(o.Format, name); o.Format != name {
		return &OptionError{option, fmt.Sprintf("%s is for the format %s, not %s", option, name, o.Format)}
	}
	return nil
}

func textOption(set func(string) error) func(any) error {
	return func(value any) error {
		s, ok := value.(string)
		if !ok {
			return fmt.Errorf("expected text in single quotes, not %v", value)
		}
		return set(s)
	}
}

func chooseWord(word string, words []string) (string, error) {
	if lower := strings.ToLower(word); slices.Contains(words, lower) {
		return lower, nil
	}
	return "", fmt.Errorf("%q is not known; %s", word, suggest(word, words))
}

func suggest(word string, words []string) string {
	if near, ok := sql.Nearest(word, words); ok {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "use one of " + strings.Join(words, ", ")
}

func (o *fileOptions) setDelimiter(s string) error {
	if s == `\t` {
		s = "\t"
	}
	if len(s) != 1 || s[0] >= 0x80 || strings.ContainsAny(s, "\x00\"\r\n") || s[0]|0x20-'a' < 26 {
		return fmt.Errorf(`expected one ASCII character that is no letter, quote or line end, such as ';' or '\t', not %q`, s)
	}
	o.Delimiter = s[0]
	return nil
}

func (o *fileOptions) setQuote(s string) error {
	if s != `"` && s != "" {
		return fmt.Errorf(`expected '"', or '' if fields are never quoted, not %q`, s)
	}
	o.Unquoted = s == ""
	return nil
}

func (o *fileOptions) setDecimal(s string) error {
	if s != "." && s != "," {
		return fmt.Errorf("expected '.' or ',', not %q", s)
	}
	o.Decimal = s[0]
	return nil
}

func (o *fileOptions) setEncoding(name string) error {
	e, err := htmlindex.Get(name)
	if err != nil {
		return fmt.Errorf("%q is not known; use a name such as 'windows-1252', 'utf-16le' or 'shift_jis'", name)
	}
	switch canonical, _ := htmlindex.Name(e); canonical {
	case "utf-8": // it is checked as it is
	case "utf-16le", "utf-16be": // a U+FFFD may have been written as such
		o.encoding = e
	default:
		o.encoding, o.Encoding = exacting{e}, name
	}
	return nil
}

func flagOption(set func(bool)) func(any) error {
	return func(value any) error {
		on, ok := value.(bool)
		if !ok {
			return fmt.Errorf("expected true or false, not %#v", value)
		}
		set(on)
		return nil
	}
}

func (o *fileOptions) setHeaderRows(value any) error {
	n, _ := value.(int64)
	if n < 1 || n > 16 {
		return fmt.Errorf("expected a whole number from 1 to 16, not %#v", value)
	}
	o.HeaderRows = int(n)
	return nil
}

func (o *fileOptions) addNulls(value any) error {
	words, ok := value.([]any)
	if !ok {
		words = []any{value}
	}
	add := textOption(func(s string) error { o.Nulls = append(o.Nulls, s); return nil })
	for _, word := range words {
		if err := add(word); err != nil {
			return err
		}
	}
	return nil
}

func (o *fileOptions) setOnError(s string) error {
	word, err := chooseWord(s, []string{"stop", "skip"})
	o.skip = word == "skip"
	return err
}

// pinnedOptions spells what Schema.Pinned returns.
func pinnedOptions(r format.Reading) Options {
	pinned := Options{"columns": ColumnsOption(r.Columns), "types": nil}
	for name, value := range map[string]string{"format": r.Format, "date_order": r.DateOrder, "delimiter": string(r.Delimiter), "decimal": string(r.Decimal)} {
		if value != "" && value != "\x00" {
			pinned[name] = value
		}
	}
	return pinned
}
