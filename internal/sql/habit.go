package sql

// WindowHint shows how a window is written.
const WindowHint = "a window goes in brackets right after its source, as in FROM 'file' [LAST 1 HOUR EVERY 5 MINUTES]"

// habit explains a syntax error at the next token that comes of writing as for another
// system, in the statement that begins at token first. It returns err if it knows of none.
func (p *parser) habit(first int, err *Error) *Error {
	back := func(n int) *token {
		if p.i-n < first {
			return &token{}
		}
		return p.peek(-n)
	}
	t := p.peek(0)
	switch {
	case err.Hint != "":
		return err
	case t.is("default", "unique", "references", "check", "returning", "cascade"):
		return unsupported(t, t.key)
	case back(2).is("watermark") && back(1).is("for"):
		return unsupported(back(2), "watermark").Hintf("declare a stream WITH (time => ts, lateness => '5 seconds')")
	case t.kind == stringToken && t.text == "connector":
		return err.Hintf("a source is a URI, as in CREATE STREAM s FROM 'kafka://host/topic'")
	case back(1).is("for") && t.is("system_time"):
		return unsupported(t, "for system_time").Hintf("ASOF JOIN finds the row in force at a time, and a plain join sees a table as it is on arrival")
	case p.at("not", "enforced"):
		return unsupported(t, "not enforced").Hintf("leave it out: a table's key is always enforced")
	case t.is("{"):
		return err.Hintf("a value with fields is written ROW(a, b), or for JSON json_object('a', a)")
	case t.is("<") && back(1).is("array"):
		return err.Hintf("the type of an array is that of its elements and then [], as in BIGINT[]")
	case t.is("fetch"), back(1).is("fetch") && t.is("first", "next"):
		return err.Hintf("end the query with LIMIT count")
	case t.is("row", "rows") && back(2).is("offset"):
		return err.Hintf("write LIMIT count OFFSET count, with no ROWS")
	case t.kind == numberToken && back(1).is("top"):
		return err.Hintf("end the query with LIMIT %s", t.text)
	case t.is("(") && back(1).kind == stringToken && back(2).is("from", "join"):
		return err.Hintf("options go in read('path', option => value)")
	case t.kind == numberToken && back(1).is("last", "every"),
		back(1).is("table") && back(2).is("(") && back(3).is("tumble", "hop", "cumulate", "session"):
		return err.Hintf(WindowHint)
	}
	for i := first; i < p.i; i++ {
		if open := &p.tokens[i]; open.is("[") && i+open.width >= p.i && p.tokens[i+1].is("last", "every", "range", "rows") {
			return err.Hintf(WindowHint)
		}
	}
	return err
}
