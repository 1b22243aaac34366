package terminal

// style returns text with an attribute of ECMA-48, if the stream takes colour.
func (s Stream) style(attribute, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + attribute + "m" + text + "\x1b[m"
}

// Bold makes text stand out.
func (s Stream) Bold(text string) string { return s.style("1", text) }

// Dim makes text recede.
func (s Stream) Dim(text string) string { return s.style("2", text) }

// Alarm marks text that tells of an error.
func (s Stream) Alarm(text string) string { return s.style("1;31", text) }
