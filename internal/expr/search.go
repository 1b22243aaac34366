package expr

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/regex"
)

func searchFunctions() []function {
	test := func(f func(s, part []byte) bool) overload {
		return on("TEXT, TEXT -> BOOLEAN", bools(func(c *call) bool { return f(c.text(0), c.text(1)) }))
	}
	hamming := onPair((*textPair[byte]).hamming, (*textPair[rune]).hamming)
	return []function{
		def("contains", "contains(s, part)", "Whether part is in s; also written part IN s.", test(regex.Contains)),
		def("starts_with,prefix", "starts_with(s, part)", "Whether s starts with part.", test(bytes.HasPrefix)),
		def("ends_with,suffix", "ends_with(s, part)", "Whether s ends with part.", test(bytes.HasSuffix)),
		def("strpos,instr,position", "strpos(s, part)", "Where part first is in s, from 1, or else 0; also written position(part IN s).",
			on("TEXT, TEXT -> BIGINT", ints(func(c *call) int64 {
				if at := regex.Index(c.text(0), c.text(1)); at >= 0 {
					return int64(countCharacters(c.text(0)[:at])) + 1
				}
				return 0
			}))),
		def("like,like_escape", "s [NOT] LIKE pattern [ESCAPE c]", "Whether all of s fits a pattern in which % is any text and _ any character.",
			on("TEXT, TEXT, TEXT? -> BOOLEAN", planned(planLike))),
		def("ilike,ilike_escape", "s [NOT] ILIKE pattern [ESCAPE c]", "LIKE in any letter case.",
			on("TEXT, TEXT, TEXT? -> BOOLEAN", planned(planLike))),
		def("levenshtein,editdist3", "levenshtein(s, t)", "The fewest characters to insert, delete or replace to turn s into t.",
			on("TEXT, TEXT -> BIGINT", ints(onPair((*textPair[byte]).levenshtein, (*textPair[rune]).levenshtein)))),
		def("hamming,mismatches", "hamming(s, t)", "The number of places at which two texts of one length differ.",
			on("TEXT, TEXT -> BIGINT", ints(func(c *call) int64 {
				if n := hamming(c); n >= 0 {
					return n
				}
				return c.refuse("needs texts of one length")
			}).failing())),
		def("jaccard", "jaccard(s, t)", "The share of the distinct characters of either text that both have.",
			on("TEXT, TEXT -> DOUBLE", floats(onPair((*textPair[byte]).jaccard, (*textPair[rune]).jaccard)))),
		def("jaro_similarity", "jaro_similarity(s, t)", "Jaro's similarity, from 0 to 1.",
			on("TEXT, TEXT -> DOUBLE", floats(onPair((*textPair[byte]).jaro, (*textPair[rune]).jaro)))),
		def("jaro_winkler_similarity", "jaro_winkler_similarity(s, t)", "Jaro's similarity, raised for a common prefix.",
			on("TEXT, TEXT -> DOUBLE", floats(onPair((*textPair[byte]).jaroWinkler, (*textPair[rune]).jaroWinkler)))),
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
	compile := func(text string) (regex.Like, error) { return regex.CompileLike(text, escape, fold) }
	return compiledArg(s, 1, compile, func(get func(*call) regex.Like) kernel {
		return bools(func(c *call) bool {
			if !fold {
				return get(c).Matches(c.text(0))
			}
			c.buf = appendCased(c.buf[:0], c.text(0), 'A', unicode.ToLower)
			return get(c).Matches(c.buf)
		})
	})
}
