package format

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// The cells of usualLog.
const (
	timeCell = iota
	clientCell
	methodCell
	pathCell
	queryCell
	statusCell
	bytesCell
	refererCell
	agentCell
	usualCells
)

// splitUsualLog is split for usualLog. Nearly every line has six quotes, no escape and no
// user, and then the quotes show where all its fields are. LogFormat.parse takes the others.
func (s *lineScanner) splitUsualLog() {
	s.mark(s.data, markSet{'"', '\\', 0xff, '\n'})
	request := slices.ContainsFunc(s.places, func(cell int) bool { return cell >= methodCell && cell <= queryCell })
	data, marks := s.data, s.marks
	for k := 1; k < len(marks); s.lines++ {
		from, first, quotes := int(marks[k-1]+1), k, true
		for ; data[marks[k]] != '\n'; k++ {
			quotes = quotes && data[marks[k]] == '"'
		}
		line, filled := batch.SpanOf(from, int(marks[k])+1-from), len(s.table)
		if k++; quotes && k-first == 7 {
			s.table = batch.Reserve(s.table, usualCells)[:filled+usualCells]
			if usualLine((*[usualCells]batch.Span)(s.table[filled:]), data, from, (*[6]int32)(marks[first:]), request) {
				s.records = append(s.records, line)
				continue
			}
			s.table = s.table[:filled]
		}
		s.addLine(line)
	}
}

// usualLine sets the cells of a line that has these quotes, unless it is unusual. Without
// request, it leaves out the parts of that.
func usualLine(cells *[usualCells]batch.Span, data []byte, from int, quotes *[6]int32, request bool) bool {
	open, closing, referer := int(quotes[0]), int(quotes[1]), int(quotes[2])
	time := open - len("] ") - logTimeWidth
	client := time - len(" - - [")
	if client <= from || referer < closing+len(`" 200 0 `) || quotes[4] != quotes[3]+2 || data[quotes[3]+1] != ' ' ||
		string(data[client:client+6]) != " - - [" || string(data[open-2:open]) != "] " || data[client-1] == ',' ||
		data[closing+1] != ' ' || data[closing+5] != ' ' || data[referer-1] != ' ' || data[referer-2] == ',' ||
		digitRun(data[closing+2:closing+5]) != 3 || wordLength(data[from:client+1]) != client-from {
		return false
	}
	cell := func(from, to int) batch.Span {
		if to == from+1 && data[from] == '-' {
			return absent
		}
		return cellOf(from, to)
	}
	*cells = [...]batch.Span{timeCell: cellOf(time, open-2), clientCell: cell(from, client), statusCell: cellOf(closing+2, closing+5),
		bytesCell: cell(closing+6, referer-1), refererCell: cell(referer+1, int(quotes[3])), agentCell: cell(int(quotes[4]+1), int(quotes[5]))}
	if request && cell(open+1, closing) != absent {
		splitRequest(cells[methodCell:], data[:closing], open+1, requestField)
	}
	return true
}
