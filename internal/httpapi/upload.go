package httpapi

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
)

// uploaded returns the rows of a push and their media type: those of the body or, if that is a form, of its file.
func uploaded(body io.Reader, contentType string) (rows io.Reader, kind string, err error) {
	kind, details, _ := mime.ParseMediaType(contentType)
	if kind != "multipart/form-data" {
		return body, kind, nil
	}
	form := multipart.NewReader(body, details["boundary"])
	part, err := form.NextPart()
	if err != nil || part.FileName() == "" {
		return nil, "", notOneFile()
	}
	kind, _, _ = mime.ParseMediaType(part.Header.Get("Content-Type"))
	return &onlyPart{part: part, form: form}, kind, nil
}

// curlType is the media type that curl gives by default.
const curlType = "application/x-www-form-urlencoded"

// unjoined reads a body of curlType, and fails at its end if its lines may
// have been joined. JSON says where each record ends, and so needs none.
type unjoined struct {
	body        io.Reader
	begun, safe bool
}

func (u *unjoined) Read(p []byte) (int, error) {
	n, err := u.body.Read(p)
	if text := bytes.TrimLeft(p[:n], "\ufeff \t"); !u.safe && len(text) > 0 {
		u.safe = !u.begun && (text[0] == '{' || text[0] == '[') || bytes.ContainsFunc(text, isControl)
		u.begun = true
	}
	if errors.Is(err, io.EOF) && u.begun && !u.safe {
		err = refuse(http.StatusBadRequest, "the push has no line break, as when curl's -d @FILE has joined the lines of a file; "+
			"use --data-binary @FILE or, if it is one row, end it with a line break or give a Content-Type such as text/csv")
	}
	return n, err
}

// isControl is true of a line break, and of some bytes of any Parquet file.
func isControl(r rune) bool { return r < ' ' && r != '\t' }

func notOneFile() error {
	return refuse(http.StatusBadRequest, "a form must hold one whole file of rows, and nothing else")
}

// onlyPart reads a part of a form, and fails at its end unless the form ends there too.
type onlyPart struct {
	part *multipart.Part
	form *multipart.Reader
	err  error
}

func (o *onlyPart) Read(p []byte) (n int, _ error) {
	if o.err != nil {
		return 0, o.err
	}
	if n, o.err = o.part.Read(p); errors.Is(o.err, io.EOF) {
		_, o.err = o.form.NextPart()
		if o.err == nil {
			o.err = notOneFile()
		}
	}
	if o.err != nil && o.err != io.EOF { //nolint:errorlint // the error of a form that is cut short wraps io.EOF
		o.err = notOneFile()
	}
	return n, o.err
}
