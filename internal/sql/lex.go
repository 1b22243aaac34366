package sql

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota // the end of the text
	wordToken                    // a keyword or an unquoted name
	quotedToken                  // a name in double quotes
	stringToken
	numberToken
	paramToken
	symbolToken
)

type token struct {
	Span
	text  string // the value: without quotes, escapes or digit separators
	key   string // what the grammar matches: a symbol, or a word in lower case
	width int    // for ( and [, how many tokens on its partner is; 0 if it has none
	kind  tokenKind
	// guessed marks a keyword that stands in for a misspelt word, and so is no name.
	guessed bool
}

// symbols has the longest first, so that the first match is the right one.
var symbols = [...]string{
	"<<=", ">>=", "->>",
	"::", ":=", "=>", "==", "<>", "!=", "<=", ">=", "<<", ">>", "||", "&&", "@>", "<@", "!~", "->", "//", "**",
	"(", ")", ",", ".", ";", "[", "]", ":", "=", "<", ">", "+", "-", "*", "/", "%", "^", "&", "|", "~", "{", "}", "$",
}

type lexer struct {
	text string
	pos  int
}

// lex splits text into tokens, of which the last is an endToken. It pairs
// brackets, which lets the parser look past them, and limits their nesting.
func lex(text string) ([]token, *Error) {
	l := lexer{text: text}
	var tokens []token
	var open []int
	for {
		if err := l.skipBlanks(); err != nil {
			return nil, err
		}
		start := l.pos
		t, err := l.scan()
		if err != nil {
			return nil, err
		}
		t.Span = Span{start, l.pos}
		switch t.key {
		case "(", "[":
			if open = append(open, len(tokens)); len(open) > maxNesting {
				return nil, tooNested(t)
			}
		case ")", "]":
			if last := len(open) - 1; last >= 0 {
				tokens[open[last]].width = len(tokens) - open[last]
				open = open[:last]
			}
		case ";":
			open = open[:0]
		}
		tokens = append(tokens, t)
		if t.kind == endToken {
			return tokens, nil
		}
	}
}

func (l *lexer) rest() string { return l.text[l.pos:] }

// at returns the byte n places ahead, or 0 past the end.
func (l *lexer) at(n int) byte {
	if l.pos+n >= len(l.text) {
		return 0
	}
	return l.text[l.pos+n]
}

func (l *lexer) accept(s string) bool {
	ok := strings.HasPrefix(l.rest(), s)
	if ok {
		l.pos += len(s)
	}
	return ok
}

// run consumes and returns the characters that satisfy in.
func (l *lexer) run(in func(rune) bool) string {
	start := l.pos
	l.pos = len(l.text) - len(strings.TrimLeftFunc(l.rest(), in))
	return l.text[start:l.pos]
}

func isDigit(r rune) bool     { return '0' <= r && r <= '9' }
func isBlank(r rune) bool     { return unicode.IsSpace(r) || r == '\ufeff' }
func isWordStart(r rune) bool { return r == '_' || unicode.IsLetter(r) }
func isWordPart(r rune) bool {
	return isWordStart(r) || r == '$' || unicode.IsDigit(r) || unicode.IsMark(r)
}

// skipBlanks passes over white space and comments. Block comments nest.
func (l *lexer) skipBlanks() *Error {
	for {
		l.run(isBlank)
		start := l.pos
		if l.accept("--") {
			l.run(func(r rune) bool { return r != '\n' && r != '\r' })
			continue
		}
		if !l.accept("/*") {
			return nil
		}
		for depth := 1; depth > 0; {
			switch {
			case l.accept("*/"):
				depth--
			case l.accept("/*"):
				depth++
			case l.pos == len(l.text):
				return Errorf(Span{start, start + 2}, "this comment is never closed").Hintf("end it with */")
			default:
				l.pos++
			}
		}
	}
}

func (l *lexer) scan() (token, *Error) {
	start := l.pos
	r, size := utf8.DecodeRuneInString(l.rest())
	switch {
	case size == 0:
		return token{kind: endToken}, nil
	case l.accept("'"):
		return l.quoted(start, stringToken, "'", false)
	case l.accept("E'") || l.accept("e'"):
		return l.quoted(start, stringToken, "'", true)
	case l.accept(`"`):
		return l.quoted(start, quotedToken, `"`, false)
	case isWordStart(r):
		word := l.run(isWordPart)
		return token{kind: wordToken, text: word, key: strings.ToLower(word)}, nil
	case isDigit(r) || r == '.' && isDigit(rune(l.at(1))):
		return l.number()
	case l.accept("?"):
		return token{kind: paramToken}, nil
	case isDigit(rune(l.at(1))) && l.accept("$"):
		return token{kind: paramToken, text: l.run(isDigit)}, nil
	}
	for _, s := range &symbols {
		if l.accept(s) {
			return token{kind: symbolToken, text: s, key: s}, nil
		}
	}
	err := Errorf(Span{start, start + size}, "unexpected character %q", l.rest()[:size])
	if strings.ContainsRune("`‘’“”", r) {
		err.Hint = `text goes in plain 'single quotes', and names in plain "double quotes"`
	}
	return token{}, err
}

// quoted scans up to the closing quote, of which two in a row stand for one.
func (l *lexer) quoted(start int, kind tokenKind, quote string, escapes bool) (token, *Error) {
	var value []byte
	for l.pos < len(l.text) {
		switch {
		case l.accept(quote + quote):
			value = append(value, quote...)
		case l.accept(quote):
			if kind == quotedToken && len(value) == 0 {
				return token{}, Errorf(Span{start, l.pos}, "a name cannot be empty").Hintf("empty text is written ''")
			}
			return token{kind: kind, text: string(value)}, nil
		case escapes && l.at(0) == '\\' && strings.IndexByte("bfnrtxuU01234567", l.at(1)) >= 0:
			r, multibyte, tail, err := strconv.UnquoteChar(l.rest(), 0)
			if err != nil {
				return token{}, Errorf(Span{l.pos, l.pos + 2}, "this escape is not valid").
					Hintf(`write \xHH, \uHHHH, \UHHHHHHHH or three octal digits`)
			}
			if multibyte {
				value = utf8.AppendRune(value, r)
			} else {
				value = append(value, byte(r))
			}
			l.pos = len(l.text) - len(tail)
		default:
			if escapes && l.pos+1 < len(l.text) {
				l.accept(`\`)
			}
			value = append(value, l.at(0))
			l.pos++
		}
	}
	return token{}, Errorf(Span{start, l.pos}, "this quote is never closed").
		Hintf("end it with %s, and write %[1]s%[1]s for one inside", quote)
}

func (l *lexer) number() (token, *Error) {
	start := l.pos
	l.digits()
	if l.accept(".") {
		l.digits()
	}
	if l.at(0) == 'e' || l.at(0) == 'E' {
		n := 1
		if l.at(1) == '+' || l.at(1) == '-' {
			n++
		}
		if isDigit(rune(l.at(n))) {
			l.pos += n
			l.digits()
		}
	}
	if l.run(isWordPart) != "" {
		return token{}, Errorf(Span{start, l.pos}, "%s is not a number", clip(l.text[start:l.pos])).
			Hintf("put a space after the number, or quotes around the whole")
	}
	return token{kind: numberToken, text: strings.ReplaceAll(l.text[start:l.pos], "_", "")}, nil
}

// digits consumes digits, and any single _ between two of them.
func (l *lexer) digits() {
	for l.run(isDigit) != "" && l.at(0) == '_' && isDigit(rune(l.at(1))) {
		l.pos++
	}
}

// clip shortens a token's text to fit in a message.
func clip(s string) string {
	const most = 40
	if runes := []rune(s); len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return s
}
