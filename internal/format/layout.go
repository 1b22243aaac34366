package format

import (
	"bytes"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/riffledb/riffle/internal/batch"
)

// The formats that can be read.
const (
	CSV       = "csv"
	TSV       = "tsv"
	JSONL     = "jsonl"
	Baskets   = "baskets"
	JSON      = "json"    // read as JSONL, through ObjectLines
	Parquet   = "parquet" // read by package parquet
	AccessLog = "access_log"
	Logfmt    = "logfmt"
	Lines     = "lines"
	Regex     = "regex"
)

// Inputs returns the names of the formats that can be read.
func Inputs() []string {
	return []string{CSV, TSV, JSONL, JSON, Parquet, Baskets, AccessLog, Logfmt, Lines, Regex}
}

// Layout is how one file is written.
type Layout struct {
	Format string
	// Start is the offset of the first record, past any byte-order mark, title
	// and header, and Line is the number of lines before it.
	Start, Line int
	// Empty is set if the sample holds no record.
	Empty bool

	delimiter byte
	arrays    bool         // each basket is a JSON array
	padded    bool         // a space follows each delimiter
	header    []byte       // the bare line of a header that no row could be, or nil
	names     []string     // of the column in each CSV field, or each cell of a line
	kinds     []batch.Kind // of each name, where the format fixes them; NULL leaves one to inference
	log       *LogFormat
}

// Keyed reports whether each record names its own columns, so that a later one may add to them.
func (l *Layout) Keyed() bool { return l.Format == JSONL || l.Format == Logfmt }

// Fixed reports whether the types of the columns are known without a record.
func (l *Layout) Fixed() bool { return l.kinds != nil && !slices.Contains(l.kinds, batch.Null) }

// Spans reports whether a record may reach past its line, or wait for the next.
func (l *Layout) Spans() bool { return l.Format == CSV || l.Format == TSV || l.Format == Baskets }

// Sniff finds a file's layout from its name, less any suffix for compression, and
// its first lines; last says that they are all of it. The layout is nil if they
// hold nothing to go by.
func (s *Schema) Sniff(name string, sample []byte, last bool) (*Layout, error) {
	text := bytes.TrimPrefix(sample, []byte(byteOrderMark))
	l := &Layout{Format: s.reading.Format, Start: len(sample) - len(text), delimiter: s.reading.Delimiter}
	extension := strings.ToLower(filepath.Ext(name))
	free := l.Format == "" && !s.Declared() && extension != ".csv" && extension != ".tsv"
	if l.arrays = (free || l.Format == Baskets) && l.delimiter == 0 && startsArrays(text); l.arrays {
		l.Format = Baskets
	} else if err := unreadable(text); err != nil {
		return nil, err
	}
	if l.Format == "" {
		l.Format = s.formatOf(extension, text)
	}
	switch l.Format {
	case JSON:
		l.Format = JSONL
	case Parquet:
		return nil, errors.New("only a file, a pipe or a push can be Parquet, and it must not be compressed as a whole")
	case AccessLog, Logfmt, Lines, Regex:
		if len(text) > 0 || last {
			return s.sniffLines(l, text)
		}
	}
	if len(text) == 0 || l.Format != Baskets && len(bytes.TrimSpace(text)) == 0 {
		return nil, nil
	}
	switch l.Format {
	case JSONL:
		return l, nil
	case Baskets:
		if s.reading.Unquoted {
			return nil, errors.New("the option quote is for CSV and TSV, and these are baskets")
		}
		if l.delimiter == 0 && extension == ".csv" && !l.arrays {
			l.delimiter = ','
		}
		if header := s.reading.Header; header != nil && *header {
			l.Start, l.Line = l.Start+bytes.IndexByte(text, '\n')+1, 1
		}
		if c := slices.Concat(s.reading.Columns, s.reading.Types); len(c) > 1 || len(c) == 1 && c[0].Type.Elem == nil {
			return nil, errors.New("baskets have one column, an array, as in columns => 'items BIGINT[]'")
		}
		return l, nil
	case TSV:
		if l.delimiter == 0 && (s.reading.Format == TSV || !s.isMisnamedCSV(text, last)) {
			l.delimiter = '\t'
		}
	}
	return s.sniffCSV(l, text, last)
}

func (s *Schema) formatOf(extension string, text []byte) string {
	switch extension {
	case ".csv":
		return CSV
	case ".tsv", ".tab":
		return TSV
	case ".jsonl", ".ndjson", ".json":
		return JSONL
	case ".dat":
		return Baskets
	case ".logfmt":
		return Logfmt
	}
	text = bytes.TrimSpace(text)
	switch {
	case s.reading.Delimiter != 0:
	case startsJSONL(text):
		return JSONL
	case mostLines(text, isAccessLog):
		return AccessLog
	case mostLines(text, isLogfmt):
		return Logfmt
	case !s.Declared() && areBaskets(text):
		return Baskets
	}
	return CSV
}

// mostLines reports whether most of the first lines pass a test, or the second of two.
func mostLines(text []byte, test func(line []byte) bool) bool {
	votes, n := 0, 0
	for line := range bytes.Lines(text) {
		if n++; n > 9 {
			break
		}
		votes += (2*oneIf(test(bytes.TrimSpace(line))) - 1) * min(n, 2)
	}
	return votes > 0
}

// startsJSONL reports whether the first line starts an object or else the second is
// one, as after a banner or the end of a line that tail -c has cut.
func startsJSONL(text []byte) bool {
	_, rest, _ := bytes.Cut(text, []byte("\n"))
	second, _, _ := bytes.Cut(rest, []byte("\n"))
	return bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(second, []byte("{")) && jx.Valid(second)
}

// areBaskets reports whether some lines are lists of items rather than one column
// of CSV: they are whole numbers, or bare words of which the first line is no name.
func areBaskets(text []byte) bool {
	switch {
	case bytes.IndexByte(text, ' ') < 0:
		return false
	case len(bytes.TrimLeft(text, "0123456789 \r\n")) == 0:
		return true
	case bytes.ContainsAny(text, ",;|\t\":"):
		return false
	}
	const longestName = 3 // words
	first, rest, _ := bytes.Cut(text, []byte("\n"))
	words := bytes.Fields(first)
	if len(words) > longestName {
		return true
	}
	for later := range bytes.FieldsSeq(rest) {
		words = slices.DeleteFunc(words, func(word []byte) bool { return bytes.Equal(word, later) })
	}
	return len(words) == 0
}

// unreadable returns an error if text starts as a kind of file that cannot be read.
func unreadable(text []byte) error {
	starts := func(magic string) bool { return bytes.HasPrefix(text, []byte(magic)) }
	switch {
	case starts("PAR1\x15"):
		return errors.New("this is Parquet, which is read only among other Parquet files, and not compressed as a whole, followed or sent in messages")
	case starts("PK\x03\x04"):
		return errors.New("this is a zip archive or a spreadsheet, which cannot be read; unpack it, or save it as CSV")
	case starts("\xfd7zXZ"), starts("BZh") && bytes.HasPrefix(text[min(4, len(text)):], []byte("1AY&SY")):
		return errors.New("this is compressed with xz or bzip2, and only gzip and Zstandard are read; unpack it into a pipe, and read stdin")
	}
	return nil
}
