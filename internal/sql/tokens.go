package sql

// Token is a word, a value or a symbol of a script.
type Token struct {
	Span
	// Key is a symbol, or an unquoted word in lower case. It is empty for the rest.
	Key string
	// Text is the value, without quotes or escapes.
	Text string
	// Name says that the token is a word or a name in double quotes.
	Name bool
	// Width is, for an opening bracket, how many tokens on its partner is; 0 if it has none.
	Width int
}

// Tokens splits a script into tokens, for a caller that knows statements of its
// own. An error is an [*Error].
func Tokens(text string) ([]Token, error) {
	lexed, err := lex(text)
	if err != nil {
		return nil, err
	}
	tokens := make([]Token, len(lexed)-1)
	for i, t := range lexed[:len(tokens)] {
		tokens[i] = Token{Span: t.Span, Key: t.key, Text: t.text, Name: t.isLabel(), Width: t.width}
	}
	return tokens, nil
}
