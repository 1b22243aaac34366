package regex

import (
	"bytes"
	"errors"
	"unicode"
	"unicode/utf8"
)

// Like is a pattern in which % is any text and _ any character, as the pieces between its % signs.
type Like []likePiece

// likePiece is the literal texts between a piece's _ signs.
type likePiece [][]byte

// CompileLike reads a pattern whose escape is one character or none. With fold, it is for texts in lower case.
func CompileLike(text, escape string, fold bool) (Like, error) {
	p, escaped := Like{{nil}}, false
	for _, r := range text {
		piece := &p[len(p)-1]
		switch {
		case !escaped && string(r) == escape:
			escaped = true
		case !escaped && r == '%':
			p = append(p, likePiece{nil})
		case !escaped && r == '_':
			*piece = append(*piece, nil)
		default:
			if escaped = false; fold {
				r = unicode.ToLower(r)
			}
			literal := &(*piece)[len(*piece)-1]
			*literal = utf8.AppendRune(*literal, r)
		}
	}
	if escaped {
		return nil, errors.New("a LIKE pattern cannot end with its escape character")
	}
	return p, nil
}

// Matches anchors the first and the last piece, and takes each other as early
// as it can, which never needs undoing. So a prefix, a suffix or a substring
// costs one comparison or one search.
func (p Like) Matches(s []byte) bool {
	if len(p) == 3 && p[0].isEmpty() && p[2].isEmpty() && len(p[1]) == 1 {
		return Contains(s, p[1][0])
	}
	s, ok := p[0].cutPrefix(s)
	if !ok || len(p) == 1 {
		return ok && len(s) == 0
	}
	if s, ok = p[len(p)-1].cutSuffix(s); !ok {
		return false
	}
	for _, piece := range p[1 : len(p)-1] {
		if s, ok = piece.cutFirst(s); !ok {
			return false
		}
	}
	return true
}

func (p likePiece) isEmpty() bool { return len(p) == 1 && len(p[0]) == 0 }

func (p likePiece) cutPrefix(s []byte) (rest []byte, ok bool) {
	s, ok = bytes.CutPrefix(s, p[0])
	for i := 1; ok && i < len(p); i++ {
		if len(s) == 0 {
			return nil, false
		}
		s, ok = bytes.CutPrefix(s[firstSize(s):], p[i])
	}
	return s, ok
}

func (p likePiece) cutSuffix(s []byte) (rest []byte, ok bool) {
	s, ok = bytes.CutSuffix(s, p[len(p)-1])
	for i := len(p) - 2; ok && i >= 0; i-- {
		_, size := utf8.DecodeLastRune(s)
		if size == 0 {
			return nil, false
		}
		s, ok = bytes.CutSuffix(s[:len(s)-size], p[i])
	}
	return s, ok
}

// cutFirst returns what follows the first place where the piece fits.
func (p likePiece) cutFirst(s []byte) (rest []byte, ok bool) {
	for {
		at := Index(s, p[0])
		if at < 0 {
			return nil, false
		}
		if rest, ok = p.cutPrefix(s[at:]); ok || at == len(s) {
			return rest, ok
		}
		s = s[at+firstSize(s[at:]):]
	}
}
