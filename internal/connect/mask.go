package connect

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/sql"
)

const masked = "***"

// Mask returns a URI without what may be secret: a password or token before the @, the
// values of its query, and the long segments of a webhook's path. It takes any text, and
// does not rely on a password being escaped.
func Mask(uri string) string {
	scheme, rest, ok := strings.Cut(uri, "://")
	if !ok {
		return uri
	}
	user := ""
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		name, _, both := strings.Cut(rest[:at], ":")
		if strings.Contains(rest[:at], "?") && strings.Contains(rest[:at], "=") { // the @ may be within a value
			return scheme + "://" + masked
		}
		if user, rest = masked+"@", rest[at+1:]; both {
			user = name + ":" + user
		}
	}
	rest, query, _ := strings.Cut(rest, "?")
	if strings.HasPrefix(strings.ToLower(scheme), "http") {
		const longestWord = 15
		segments := strings.Split(rest, "/")
		for i, s := range segments {
			if i > 0 && len(s) > longestWord {
				segments[i] = masked
			}
		}
		rest = strings.Join(segments, "/")
	}
	separator := "?"
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		if name, _, ok := strings.Cut(pair, "="); !ok {
			pair = masked
		} else if name != "sslmode" {
			pair = name + "=" + masked
		}
		rest, separator = rest+separator+pair, "&"
	}
	return scheme + "://" + user + rest
}

// MaskSQL returns a copy of a statement that is fit to be shown or logged.
func MaskSQL[T sql.Node](tree T) T {
	hide := func(e sql.Expr) sql.Expr { return &sql.Literal{Span: e.Range(), Kind: sql.String, Text: masked} }
	return sql.Rewrite(tree, func(node sql.Node) sql.Node {
		switch n := node.(type) {
		case *sql.Option:
			if slices.Contains([]string{"password", "token", "headers"}, n.Name.Name) {
				n.Value = hide(n.Value)
			}
		case *sql.Create:
			if n.Into != nil {
				n.Into.Text = Mask(n.Into.Text)
			}
		case *sql.Table:
			if n.Path != nil {
				n.Path.Text = Mask(n.Path.Text)
			} else if n.Call != nil && n.Call.Name == "read" && len(n.Call.Args) > 0 {
				if l, ok := n.Call.Args[0].(*sql.Literal); ok {
					l.Text = Mask(l.Text)
				} else if strings.ContainsAny(sql.Format(n.Call.Args[0]), ":@") {
					n.Call.Args[0] = hide(n.Call.Args[0])
				}
			}
		}
		return node
	})
}
