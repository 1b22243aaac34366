package expr

import (
	"bytes"
	"errors"
	"unicode"
	"unicode/utf8"
)

func searchFunctions() []function {
	test := func(f func(s, part []byte) bool) overload {
		return on("TEXT, TEXT -> BOOLEAN", bools(func(c *call) bool { return f(c.text(0), c.text(1)) }))
	}
	return []function{
		def("contains", "contains(s, part)", "Whether part is in s; also written part IN s.", test(bytes.Contains)),
		def("starts_with,prefix", "starts_with(s, part)", "Whether s starts with part.", test(bytes.HasPrefix)),
		def("ends_with,suffix", "ends_with(s, part)", "Whether s ends with part.", test(bytes.HasSuffix)),
		def("strpos,instr,position", "strpos(s, part)", "Where part first is in s, from 1, or else 0; also written position(part IN s).",
			on("TEXT, TEXT -> BIGINT", ints(func(c *call) int64 {
				if at := bytes.Index(c.text(0), c.text(1)); at >= 0 {
					return int64(countCharacters(c.text(0)[:at])) + 1
				}
				return 0
			}))),
		def("like,like_escape", "s [NOT] LIKE pattern [ESCAPE c]", "Whether all of s fits a pattern in which % is any text and _ any character.",
			on("TEXT, TEXT, TEXT? -> BOOLEAN", planned(planLike))),
		def("ilike,ilike_escape", "s [NOT] ILIKE pattern [ESCAPE c]", "LIKE in any letter case.",
			on("TEXT, TEXT, TEXT? -> BOOLEAN", planned(planLike))),
		def("levenshtein,editdist3", "levenshtein(s, t)", "The fewest characters to insert, delete or replace to turn s into t.",
			on("TEXT, TEXT -> BIGINT", ints(func(c *call) int64 { return pairOf(c).levenshtein() }))),
		def("hamming,mismatches", "hamming(s, t)", "The number of places at which two texts of one length differ.",
			on("TEXT, TEXT -> BIGINT", ints(func(c *call) (n int64) {
				p := pairOf(c)
				if len(p.s) != len(p.t) {
					return c.refuse("needs texts of one length")
				}
				for i, r := range p.s {
					n += bit(r != p.t[i])
				}
				return n
			}).failing())),
		def("jaccard", "jaccard(s, t)", "The share of the distinct characters of either text that both have.",
			on("TEXT, TEXT -> DOUBLE", floats(func(c *call) float64 { return pairOf(c).jaccard() }))),
		def("jaro_similarity", "jaro_similarity(s, t)", "Jaro's similarity, from 0 to 1.",
			on("TEXT, TEXT -> DOUBLE", floats(func(c *call) float64 { return pairOf(c).jaro(0) }))),
		def("jaro_winkler_similarity", "jaro_winkler_similarity(s, t)", "Jaro's similarity, raised for a common prefix.",
			on("TEXT, TEXT -> DOUBLE", floats(func(c *call) float64 { return pairOf(c).jaro(0.1) }))),
	}
}

func planLike(s *site) (*Expr, error) {
	escape, err := s.option(2)
	if err != nil {
		return nil, err
	}
	if utf8.RuneCountInString(escape) > 1 {
		return nil, &ArgError{2, "ESCAPE takes one character"}
	}
	fold := s.name == "ilike"
	compile := func(text string) (likePattern, error) { return compileLike(text, escape, fold) }
	return compiledArg(s, 1, compile, func(get func(*call) likePattern) kernel {
		return bools(func(c *call) bool {
			if !fold {
				return get(c).matches(c.text(0))
			}
			c.buf = appendCased(c.buf[:0], c.text(0), 'A', unicode.ToLower)
			return get(c).matches(c.buf)
		})
	})
}

// likePattern is the pieces between a pattern's % signs.
type likePattern []likePiece

// likePiece is the literal texts between a piece's _ signs.
type likePiece [][]byte

func compileLike(text, escape string, fold bool) (likePattern, error) {
	p, escaped := likePattern{{nil}}, false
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

// matches anchors the first and the last piece, and takes each other as early
// as it can, which never needs undoing. So a prefix, a suffix or a substring
// costs one comparison or one search.
func (p likePattern) matches(s []byte) bool {
	if len(p) == 3 && p[0].isEmpty() && p[2].isEmpty() && len(p[1]) == 1 {
		return bytes.Contains(s, p[1][0])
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
		s, ok = bytes.CutPrefix(s[offsetOf(s, 1):], p[i])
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
		at := bytes.Index(s, p[0])
		if at < 0 {
			return nil, false
		}
		if rest, ok = p.cutPrefix(s[at:]); ok || at == len(s) {
			return rest, ok
		}
		s = s[at+offsetOf(s[at:], 1):]
	}
}
