package format

// Harmless returns s as a table would show it: on one line, and with whatever
// could command a terminal spelt out.
func Harmless(s string) string { return harmless(s) }
