package expr

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/riffledb/riffle/internal/regex"
)

func regexpFunctions() []function {
	test := func(whole bool) kernel {
		return withRegexp(2, whole, func(_ string, get func(*call) *regex.Regex) kernel {
			return bools(func(c *call) bool { return len(get(c).Find(state[regex.Matcher](c), c.text(0), 1)) > 0 })
		})
	}
	return []function{
		def("regexp_matches", "regexp_matches(s, pattern[, options])", "Whether the pattern matches some part of s.",
			on("TEXT, TEXT, TEXT? -> BOOLEAN", test(false))),
		def("regexp_full_match,~", "regexp_full_match(s, pattern[, options])", "Whether the pattern matches all of s; also written s SIMILAR TO pattern.",
			on("TEXT, TEXT, TEXT? -> BOOLEAN", test(true))),
		def("regexp_extract", "regexp_extract(s, pattern[, group[, options]])", "The first match, or a group of it; empty if there is none.",
			on("TEXT, TEXT, BIGINT?, TEXT? -> TEXT", withRegexp(3, false, func(_ string, get func(*call) *regex.Regex) kernel {
				return views(func(c *call, s []byte) []byte {
					return group(s, get(c).Find(state[regex.Matcher](c), s, 1), c.intOr(2, 0))
				})
			}))),
		def("regexp_extract_all", "regexp_extract_all(s, pattern[, group[, options]])", "Every match, or a group of each.",
			on("TEXT, TEXT, BIGINT?, TEXT? -> TEXT[]", withRegexp(3, false, func(_ string, get func(*call) *regex.Regex) kernel {
				return splits(func(c *call, s []byte) {
					re := get(c)
					for found := re.Find(state[regex.Matcher](c), s, -1); len(found) > 0; found = found[re.Width:] {
						c.addPart(group(s, found[:re.Width], c.intOr(2, 0)))
					}
				})
			}))),
		def("regexp_replace", "regexp_replace(s, pattern, new[, options])",
			`s with the first match replaced, or all with option g; \1 in new is the first group.`,
			on("TEXT, TEXT, TEXT, TEXT? -> TEXT", withRegexp(3, false, regexpReplace))),
		def("regexp_split_to_array,string_split_regex,str_split_regex", "regexp_split_to_array(s, pattern[, options])", "The parts of s between matches.",
			on("TEXT, TEXT, TEXT? -> TEXT[]", withRegexp(2, false, func(_ string, get func(*call) *regex.Regex) kernel {
				return splits(func(c *call, s []byte) {
					re, done := get(c), 0
					for found := re.Find(state[regex.Matcher](c), s, -1); len(found) > 0; found = found[re.Width:] {
						if found[1] > 0 && found[0] < len(s) {
							c.addPart(s[done:found[0]])
							done = found[1]
						}
					}
					c.addPart(s[done:])
				})
			}))),
		def("regexp_escape", "regexp_escape(s)", "A pattern that matches exactly s.",
			on("TEXT -> TEXT", texts(func(c *call, buf []byte) []byte { return append(buf, regexp.QuoteMeta(string(c.text(0)))...) }))),
	}
}

// withRegexp binds a function whose second argument is a pattern, which must
// match the whole text or any part, and whose options are argument optionsAt.
func withRegexp(optionsAt int, whole bool, build func(options string, get func(*call) *regex.Regex) kernel) kernel {
	return planned(func(s *site) (*Expr, error) {
		options, err := s.option(optionsAt)
		if err != nil {
			return nil, err
		}
		flags := ""
		for _, o := range options {
			at := strings.IndexRune("icsmnplg", o)
			if at < 0 {
				return nil, &ArgError{optionsAt, fmt.Sprintf("unknown option '%c'; use i (any case), s (a dot matches a line break), "+
					"l (literal text) or g (replace all)", o)}
			}
			flags += [...]string{"(?i)", "(?-i)", "(?s)", "(?-s)", "(?-s)", "(?-s)", "", ""}[at]
		}
		compile := func(text string) (*regex.Regex, error) {
			if strings.Contains(options, "l") {
				text = regexp.QuoteMeta(text)
			}
			return regex.Compile(flags+text, whole)
		}
		return compiledArg(s, 1, compile, func(get func(*call) *regex.Regex) kernel { return build(options, get) })
	})
}

// group returns a group of one match, or nothing if it has no such group.
func group(s []byte, match []int, n int64) []byte {
	if n < 0 || n >= int64(len(match)/2) || match[2*n] < 0 {
		return nil
	}
	return s[match[2*n]:match[2*n+1]]
}

func regexpReplace(options string, get func(*call) *regex.Regex) kernel {
	limit := 1
	if strings.Contains(options, "g") {
		limit = -1
	}
	return texts(func(c *call, buf []byte) []byte {
		re, s, with, done := get(c), c.text(0), c.text(2), 0
		for found := re.Find(state[regex.Matcher](c), s, limit); len(found) > 0; found = found[re.Width:] {
			buf, done = append(buf, s[done:found[0]]...), found[1]
			for i := 0; i < len(with) && len(buf) <= maxResult; i++ {
				if with[i] == '\\' && i+1 < len(with) {
					if n := with[i+1] - '0'; n <= 9 {
						buf, i = append(buf, group(s, found[:re.Width], int64(n))...), i+1
						continue
					}
					i += int(bit(with[i+1] == '\\'))
				}
				buf = append(buf, with[i])
			}
		}
		return append(buf, s[done:]...)
	}).failing()
}
