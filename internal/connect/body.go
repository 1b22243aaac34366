package connect

import "io"

// OpenBody opens rows that a client is sending, under a name for messages.
func OpenBody(name string, r io.Reader, opts Options, env Env) (Source, error) {
	o, err := parseFileOptions(opts, env)
	if err != nil {
		return nil, err
	}
	return openPipe(name, r, nil, o)
}
