package sql

import (
	"slices"
	"strings"
)

// isReserved reports whether a word is a name only when quoted, or after a dot
// or AS. Every other keyword is told from a name by where it stands.
func isReserved(key string) bool {
	switch key {
	case "all", "and", "as", "case", "distinct", "else", "end", "except", "false", "from", "group", "having",
		"in", "intersect", "is", "join", "limit", "not", "null", "on", "or", "order", "qualify", "select",
		"then", "true", "union", "using", "when", "where", "with":
		return true
	}
	return false
}

// isContextual reports whether a word that is not reserved can still be taken
// for a keyword in some place where a name may stand. Format quotes these.
func isContextual(key string) bool {
	switch key {
	case "any", "array", "both", "cast", "cube", "current_date", "current_time", "current_timestamp", "emit",
		"exists", "extract", "for", "global", "groups", "interval", "lateral", "leading", "offset", "partition",
		"position", "primary", "recursive", "rollup", "some", "trailing", "try_cast", "unbounded", "values", "window":
		return true
	}
	return false
}

// joinWords are the words that may come before JOIN.
var joinWords = []string{"inner", "left", "right", "full", "outer", "cross", "semi", "anti", "asof", "natural", "positional"}

// keywords lists what a misspelt word may have been meant as, besides the join
// words and the units. Among equally good guesses the earlier wins.
const keywords = `select from where group by order having limit offset qualify window with as distinct all on
	and or not in is null true false between like ilike escape similar to at time zone exists case when then else end
	cast try_cast extract interval timestamp date array exclude replace values union intersect except join using lateral
	asc desc nulls first last rollup cube grouping sets emit snapshot changes inserts deletes
	every rows row per since start each session gap
	filter over partition range unbounded preceding following current within ignore respect
	both leading trailing for precision varying without
	set explain analyze describe show create stream table view materialized if primary key insert into drop subscribe
	update delete copy sink
	match_recognize measures one match omit empty matches unmatched after skip past next pattern permute subset define running final`

// Keywords returns the words of the grammar, in lower case, the commonest first.
func Keywords() []string { return slices.Concat(strings.Fields(keywords), joinWords, unitWords()) }

// nearKeywords returns the keywords that word may be a misspelling of, nearest
// first, and whether it is a keyword itself.
func nearKeywords(word string) (near []string, isKeyword bool) {
	left := Keywords()
	isKeyword = slices.Contains(left, word)
	for {
		k, ok := Nearest(word, left)
		if !ok {
			return near, isKeyword
		}
		left = slices.DeleteFunc(left, func(s string) bool { return s == k })
		if k != word {
			near = append(near, k)
		}
	}
}

// lookBack is how many tokens before a syntax error a misspelt keyword is sought.
const lookBack = 16

// misspelling explains a syntax error at token failed, in the statement that
// begins at token first, or returns nil. A misspelt keyword often passes for a
// name, so that the parser stops only later. Hence each recent word is replaced
// in turn by the keywords near it, and the replacement that lets the parser get
// furthest, if further than before, is taken to be what was meant.
func (p *parser) misspelling(first, failed int) *Error {
	var best *Error
	furthest := failed
	for i := failed; i >= max(first, failed-lookBack); i-- {
		word := p.tokens[i]
		if word.kind != wordToken {
			continue
		}
		near, isKeyword := nearKeywords(word.key)
		for _, keyword := range near {
			p.tokens[i].key, p.tokens[i].guessed = keyword, true
			trial := parser{text: p.text, tokens: p.tokens, i: first}
			if _, err := attempt(trial.statement); err == nil {
				trial.i = len(p.tokens)
			}
			// One more token is too little to show that a keyword was meant as another.
			if trial.i > furthest && (!isKeyword || trial.i > failed+1) {
				best, furthest = misspelt(word, keyword), trial.i
			}
		}
		p.tokens[i] = word
	}
	return best
}

func misspelt(word token, keyword string) *Error {
	return Errorf(word, "unexpected %s", word.text).Hintf("did you mean %s?", strings.ToUpper(keyword))
}
