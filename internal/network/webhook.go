package network

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/riffledb/riffle/internal/connect"
)

// webhook posts rows to a URL.
type webhook struct {
	url     string
	form    string // of the body
	headers http.Header
	client  http.Client
}

func openWebhook(e *endpoint, uri string, out connect.Outflow) connect.Destination {
	w := &webhook{url: uri, form: e.choice("format", "array", "jsonl", "object"), headers: http.Header{}}
	most := option[int64](e, "batch", 1000, "a number of rows")
	if most < 1 {
		e.badOption("batch", "expected 1 row or more")
	} else if w.form == "object" {
		most = 1
	}
	if u, err := url.Parse(uri); err != nil || u.Hostname() == "" {
		e.failf("this is no valid URL; escape its special characters with %%")
	} else {
		port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[e.scheme])
		e.err = cmp.Or(e.err, e.guard.Host(net.JoinHostPort(u.Hostname(), port)))
	}
	for _, line := range e.texts("headers") {
		name, value, ok := strings.Cut(line, ":")
		if !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			e.badOption("headers", "expected 'Name: value', or an array of those")
		}
		w.headers.Add(name, strings.TrimSpace(value))
	}
	if token := e.text("token", ""); token != "" {
		w.headers.Set("Authorization", "Bearer "+token)
	}
	if e.secure(e.scheme == "https"); e.tls != nil && e.scheme == "http" {
		e.failf("TLS needs a URL that starts with https://")
	}
	transport := &http.Transport{DialContext: e.guard.Dial, TLSClientConfig: e.tls, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}
	if e.guard == nil { // a guard would see only the proxy's address
		transport.Proxy = http.ProxyFromEnvironment
	}
	// A redirect would take the secrets elsewhere, and most turn a POST into a GET with no rows.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	w.client = http.Client{Transport: transport, CheckRedirect: stay, Timeout: 3 * patience}
	return newMessenger(w, out, nil, int(min(most, 1<<20)))
}

func (*webhook) connect(context.Context) error { return nil }
func (w *webhook) close()                      { w.client.CloseIdleConnections() }

func (w *webhook) body(letters []letter) (body []byte, contentType string) {
	rows := make([][]byte, len(letters))
	for i, l := range letters {
		rows[i] = l.body
	}
	switch w.form {
	case "object":
		return rows[0], "application/json"
	case "jsonl":
		return append(bytes.Join(rows, []byte("\n")), '\n'), "application/x-ndjson"
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(rows, []byte(","))), "application/json"
}

func (w *webhook) send(ctx context.Context, letters []letter) error {
	body, contentType := w.body(letters)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	request.Header = w.headers.Clone()
	request.Host = cmp.Or(w.headers.Get("Host"), request.Host)
	request.Header.Set("Content-Type", cmp.Or(w.headers.Get("Content-Type"), contentType))
	request.Header.Set("User-Agent", cmp.Or(w.headers.Get("User-Agent"), "riffle"))
	request.Header.Set("Idempotency-Key", letters[0].id+"+"+letters[len(letters)-1].id)
	response, err := w.client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	// Reading it lets the connection be used again. It is not shown, as it may repeat a secret.
	_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 64<<10))
	_ = response.Body.Close()
	code := response.StatusCode
	if code/100 == 2 {
		return nil
	}
	err = fmt.Errorf("the answer was %d %s", code, http.StatusText(code))
	switch {
	case code/100 == 3:
		err = fmt.Errorf("%w; redirects are not followed, so give the URL that it leads to", err)
	case code == http.StatusRequestEntityTooLarge:
		err = fmt.Errorf("%w; send fewer rows at once, with batch => n", err)
	}
	passing := code >= 500 || code == http.StatusRequestTimeout || code == http.StatusTooEarly || code == http.StatusTooManyRequests
	return &connect.Refusal{Err: err, Final: !passing, After: retryAfter(response.Header.Get("Retry-After"))}
}

// retryAfter reads a number of seconds or a date.
func retryAfter(header string) time.Duration {
	const longest = 3600 // seconds
	if at, err := http.ParseTime(header); err == nil {
		return min(time.Until(at), longest*time.Second)
	}
	seconds, _ := strconv.Atoi(header)
	return time.Duration(min(seconds, longest)) * time.Second
}

// withoutURL takes from an error the URL, which may be a secret.
func withoutURL(err error) error {
	if inner, ok := errors.AsType[*url.Error](err); ok {
		return inner.Err
	}
	return err
}
