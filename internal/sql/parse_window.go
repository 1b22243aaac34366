package sql

// window parses a bracket window, if there is one.
func (p *parser) window() *Window {
	w, pos := &Window{}, p.pos()
	if !p.accept("[") {
		return nil
	}
	switch p.expectOne("last", "every", "since", "from", "session") {
	case "every":
		w.Kind, w.Every = Tumbling, p.length()
	case "last":
		w.Kind, w.Size = Sliding, p.length()
		p.per(w)
		p.every(w)
		p.per(w)
	case "since":
		w.Kind = Landmark
		if p.accept("each") {
			start := p.pos()
			w.Size = new(p.unit().one)
			w.Size.Span = p.since(start)
		} else if !p.accept("start") {
			w.From = p.stringLiteral("START, EACH or a time")
		}
		p.every(w)
	case "from":
		w.Kind, w.From = Fixed, p.stringLiteral("a time")
		p.expect("to")
		w.To = p.stringLiteral("a time")
		p.every(w)
	case "session":
		p.expect("gap")
		w.Kind, w.Size = Session, p.length()
		if w.Size.Rows > 0 {
			panic(Errorf(w.Size, "a session's gap is a length of time").Hintf("write, for example, GAP 30 MINUTES"))
		}
		p.per(w)
	}
	if p.at("per") && w.Per == nil {
		panic(Errorf(p.peek(0), "PER goes only with LAST and SESSION").Hintf("use GROUP BY to get a result for each key"))
	}
	w.On = p.exprAfter("on")
	p.expect("]")
	w.Span = p.since(pos)
	return w
}

func (p *parser) per(w *Window) {
	if w.Per == nil && p.accept("per") {
		w.Per = p.keys()
	}
}

func (p *parser) every(w *Window) {
	if p.accept("every") {
		w.Every = p.length()
	}
}

// length parses a unit, after a number unless that is 1.
func (p *parser) length() *Length {
	pos := p.pos()
	n := &Literal{Span: p.peek(0).Span, Text: "1"}
	if t := p.peek(0); t.kind == paramToken {
		panic(Errorf(t, "the length of a window cannot be a parameter").Hintf("write the number in the query"))
	} else if t.kind != wordToken {
		n = p.signed()
	}
	one := Length{Rows: 1}
	if p.acceptOne("rows", "row") == "" {
		if !p.peek(0).isUnit() {
			panic(p.expected("ROWS or a unit of time").Hintf(unitHint))
		}
		one = p.unit().one
	}
	l, err := one.times(n)
	if err != nil {
		panic(err)
	}
	l.Span = p.since(pos)
	return &l
}

const unitHint = "the units are MICROSECONDS, MILLISECONDS, SECONDS, MINUTES, HOURS, DAYS, WEEKS, MONTHS, QUARTERS and YEARS"

func (t *token) isUnit() bool {
	_, ok := findUnit(t.key)
	return ok
}

func (p *parser) unit() unit {
	u, ok := findUnit(p.peek(0).key)
	if !ok {
		panic(p.expected("a unit of time").Hintf(unitHint))
	}
	p.next()
	return u
}
