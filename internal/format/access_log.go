package format

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
)

// LogFormat is how the lines of an access log are written. It is immutable.
type LogFormat struct {
	lead   string
	fields []logField
	names  []string
	kinds  []batch.Kind // of each name; NULL leaves it to inference
	// short, unless 0, is the field with which a line may end. A line may then also go on after its last.
	short int
}

// logField is one variable, and the fixed text after it.
type logField struct {
	after  string
	quoted bool
	width  int // if it is fixed
	cell   int // its first, or -1
	role   logRole
}

type logRole uint8

const (
	plainField   logRole = iota
	requestField         // method, path and query
	targetField          // path and query
)

const (
	combinedLog  = `$remote_addr $remote_ident $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"`
	logTimeWidth = len("10/Oct/2000:13:55:36 -0700")
)

// usualLog reads the common and the combined format, and ignores what a server adds after them.
func usualLog() *LogFormat {
	f, _ := ParseLogFormat(combinedLog) // a constant
	f.names = []string{"time", "client", "method", "path", "query", "status", "bytes", "referer", "user_agent"}
	f.kinds = []batch.Kind{batch.Timestamp, batch.Text, batch.Text, batch.Text, batch.Text, batch.Int, batch.Int, batch.Text, batch.Text}
	for i, cell := range []int{clientCell, -1, -1, timeCell, methodCell, statusCell, bytesCell, refererCell, agentCell} {
		f.fields[i].cell = cell
	}
	f.short = 6
	return f
}

// logColumn returns the column of one of nginx's variables.
func logColumn(variable string) (string, batch.Kind) {
	switch variable {
	case "time_local", "time_iso8601":
		return "time", batch.Timestamp
	case "msec":
		return variable, batch.Timestamp
	case "remote_addr":
		return "client", batch.Text
	case "request_method":
		return "method", batch.Text
	case "uri":
		return "path", batch.Text
	case "args", "query_string":
		return "query", batch.Text
	case "body_bytes_sent":
		return "bytes", batch.Int
	case "http_referer", "http_user_agent":
		return strings.TrimPrefix(variable, "http_"), batch.Text
	case "status", "bytes_sent", "request_length", "connection", "connection_requests", "server_port", "pid":
		return variable, batch.Int
	case "request_time":
		return variable, batch.Float
	case "remote_user", "host", "request_id":
		return variable, batch.Text
	}
	if strings.HasPrefix(variable, "http_") { // a client may send anything
		return variable, batch.Text
	}
	return variable, batch.Null
}

// ParseLogFormat reads the string of nginx's log_format directive.
func ParseLogFormat(text string) (*LogFormat, error) {
	parts := strings.Split(text, "$")
	if len(parts) == 1 {
		return nil, errors.New(`expected nginx's variables, as in '$remote_addr [$time_local] "$request" $status'`)
	}
	f, before := &LogFormat{lead: parts[0]}, parts[0]
	for i, part := range parts[1:] {
		after := strings.TrimLeft(part, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
		variable := part[:len(part)-len(after)]
		if strings.HasPrefix(part, "{") {
			variable, after, _ = strings.Cut(part[1:], "}")
		}
		if variable == "" {
			return nil, errors.New("a $ must start the name of a variable")
		} else if after == "" && i < len(parts)-2 {
			return nil, fmt.Errorf("nothing shows where $%s ends and the next variable starts", variable)
		}
		field := logField{after: after, cell: len(f.names), quoted: strings.HasSuffix(before, `"`) && strings.HasPrefix(after, `"`)}
		switch name, kind := logColumn(strings.ToLower(variable)); name {
		case "request":
			field.role, f.names, f.kinds = requestField, append(f.names, "method", "path", "query"), append(f.kinds, batch.Text, batch.Text, batch.Text)
		case "request_uri":
			field.role, f.names, f.kinds = targetField, append(f.names, "path", "query"), append(f.kinds, batch.Text, batch.Text)
		default:
			f.names, f.kinds = append(f.names, name), append(f.kinds, kind)
		}
		if variable == "time_local" {
			field.width = logTimeWidth
		}
		f.fields, before = append(f.fields, field), after
	}
	f.names = DistinctNames(f.names)
	return f, nil
}

const notLogged = "the line is not in the access log's format; if the server has its own, give it as log_format => '...'"

func (f *LogFormat) parse(d *Decoder, cells []batch.Span, from, to int) string {
	line := d.data[:to]
	if !startsAt(line, from, f.lead) {
		return notLogged
	}
	at := from + len(f.lead)
	if f.short > 0 {
		at += virtualHostLength(line[at:])
	}
	for i := range f.fields {
		field := &f.fields[i]
		end := field.end(line, at)
		lastOne := false
		switch {
		case end >= 0:
		case i == f.short && i > 0:
			end, lastOne = at+wordLength(line[at:]), true
		case i == len(f.fields)-1 && field.quoted && closingQuote(line, at) < 0: // a server cuts long lines short
			end, lastOne = to, true
		default:
			return notLogged
		}
		switch {
		case field.cell < 0 || end == at+1 && line[at] == '-':
		case field.role == plainField:
			cells[field.cell] = cellOf(at, end)
		default:
			splitRequest(cells[field.cell:], line[:end], at, field.role)
		}
		if at = end + len(field.after); lastOne {
			return ""
		}
	}
	if at < to && f.short == 0 {
		return notLogged
	}
	return ""
}

// virtualHostLength measures the "host:port " that Apache's vhost_combined has before the client, or gives 0.
func virtualHostLength(line []byte) int {
	n := wordLength(line)
	_, port, _ := bytes.Cut(line[:n], []byte(":"))
	head, _, _ := bytes.Cut(line[n:], []byte(" ["))
	if len(port) == 0 || digitRun(port) < len(port) || bytes.HasPrefix(head, []byte(" - ")) || bytes.Count(head, []byte(" ")) < 3 {
		return 0
	}
	return n + 1
}

func startsAt(line []byte, at int, text string) bool {
	if len(line)-at < len(text) {
		return false
	}
	for i := range len(text) {
		if line[at+i] != text[i] {
			return false
		}
	}
	return true
}

func wordLength(text []byte) int {
	if n := bytes.IndexByte(text, ' '); n >= 0 {
		return n
	}
	return len(text)
}

// end returns where a field that starts at an offset ends, or -1.
func (f *logField) end(line []byte, at int) int {
	switch {
	case f.after == "":
		return len(line)
	case f.quoted:
		at = closingQuote(line, at)
	case f.width > 0:
		at += f.width
	default:
		for ; at < len(line); at++ {
			if line[at] == f.after[0] && startsAt(line, at, f.after) && !continuesList(line, at) {
				return at
			}
		}
	}
	if at < 0 || !startsAt(line, at, f.after) {
		return -1
	}
	return at
}

// continuesList reports whether a space is within a list, as nginx writes for several upstream servers.
func continuesList(line []byte, at int) bool { return at > 0 && line[at-1] == ',' && line[at] == ' ' }

// splitRequest sets the cells of line[at:]. What is no HTTP request at all becomes the path.
func splitRequest(cells []batch.Span, line []byte, at int, role logRole) {
	if role == requestField {
		n := at
		for n < len(line) && (line[n]-'A' < 26 || line[n] == '-') {
			n++
		}
		if n == at || n == len(line) || line[n] != ' ' {
			cells[1] = cellOf(at, len(line))
			return
		}
		cells[0], cells, at = cellOf(at, n), cells[1:], n+1
		if space := bytes.LastIndexByte(line[at:], ' '); space >= 0 && startsAt(line, at+space, " HTTP/") {
			line = line[:at+space]
		}
	}
	if mark := bytes.IndexByte(line[at:], '?'); mark >= 0 {
		cells[1], line = cellOf(at+mark+1, len(line)), line[:at+mark]
	}
	cells[0] = cellOf(at, len(line))
}

// parseLogTimes converts a column of times such as 10/Oct/2000:13:55:36 -0700, and
// reports whether they all are. Lines mostly share their date and their zone.
func parseLogTimes(dst, text *batch.Vector, data []byte) bool {
	var date [12]byte
	var zone [6]byte
	var midnight int64
	dst.Reset(text.Len())
	for i, span := range text.Spans {
		s := data[span.Off():span.End()]
		if len(s) != logTimeWidth {
			return false
		}
		if i == 0 || [12]byte(s) != date || [6]byte(s[20:]) != zone {
			month, _ := cutName(s[3:6], months)
			century, year := twoDigits(s[7:]), twoDigits(s[9:])
			days, isDate := civilDays(century*100+year, month, twoDigits(s))
			offset, isZone := parseZoneOffset(s[20:])
			if !isDate || !isZone || century|year < 0 {
				return false
			}
			date, zone, midnight = [12]byte(s), [6]byte(s[20:]), days*batch.Day-offset
		}
		hour, minute, second := twoDigits(s[12:]), twoDigits(s[15:]), twoDigits(s[18:])
		if uint64(hour) > 23 || uint64(minute) > 59 || uint64(second) > 60 {
			return false
		}
		dst.Ints[i] = midnight + (hour*3600+minute*60+second)*batch.Second
	}
	return true
}

// isAccessLog reports whether a line is in the common or the combined format.
func isAccessLog(line []byte) bool {
	if !bytes.Contains(line, []byte(`] "`)) {
		return false
	}
	f := usualLog()
	cells := make([]batch.Span, len(f.names))
	return f.parse(&Decoder{data: line}, cells, 0, len(line)) == "" && digitRun(line[cells[statusCell].Off():cells[statusCell].End()]) == 3
}
