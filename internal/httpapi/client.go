package httpapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/relay"
	"github.com/riffledb/riffle/internal/sql"
)

// Client runs scripts on a server, one at a time, as an engine.Session runs them here.
type Client struct {
	base     *url.URL
	password string
	config   engine.Config
	http     *http.Client
	settings url.Values // by name; they go with each script, since the server keeps none

	mu    sync.Mutex
	query string // the id of the one that is running
	stats engine.Stats
}

// NewClient returns a client of the server at base. Of the config it uses Stdin,
// Watched, Notice and Reject, of which the last two must be set to run scripts.
// trust may be nil.
func NewClient(base *url.URL, password string, trust *tls.Config, config engine.Config) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, transport.DisableCompression = trust, true
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{base: base, password: password, config: config, settings: url.Values{}, http: &http.Client{Transport: transport, CheckRedirect: noRedirects}}
}

// call returns the answer to a request if it is a success. The caller closes its body.
func (c *Client) call(ctx context.Context, method, path string, query url.Values, kind string, body io.Reader) (*http.Response, error) {
	u := c.base.JoinPath(path)
	u.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, method, u.String(), body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.password)
	request.Header.Set("Content-Type", kind)
	answer, err := c.http.Do(request)
	if e, ok := errors.AsType[*url.Error](err); ok {
		if _, unknown := errors.AsType[x509.UnknownAuthorityError](e); unknown {
			return nil, fmt.Errorf("the certificate of %s is from an unknown authority; name one to trust with --tls-ca", c.base.Host)
		}
		if strings.Contains(e.Error(), "malformed HTTP") {
			return nil, fmt.Errorf("%s does not speak HTTP; give the address of the server's --http", c.base.Host)
		}
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("cannot reach the server at %s: %w", c.base, e.Err))
	}
	if err != nil || answer.StatusCode == http.StatusOK {
		return answer, err
	}
	defer func() { _ = answer.Body.Close() }()
	var f failure
	if json.NewDecoder(io.LimitReader(answer.Body, 1<<20)).Decode(&f) != nil || f.Error == nil {
		return nil, fmt.Errorf("%s answers %s; check the address, and whether it takes http or https", c.base, answer.Status)
	}
	return nil, f.Error.Local()
}

// fetch reads the JSON answer to a request with no body.
func (c *Client) fetch(ctx context.Context, method, path string, into any) error {
	answer, err := c.call(ctx, method, path, nil, jsonType, nil)
	if err != nil {
		return err
	}
	return cmp.Or(json.NewDecoder(answer.Body).Decode(into), answer.Body.Close())
}

// Set changes a setting for the scripts that follow.
func (c *Client) Set(name, value string) error {
	if err := engine.NewSession(engine.Config{}).Set(name, value); err != nil {
		return err
	}
	c.settings.Set(engine.SettingName(name), value)
	return nil
}

// Run runs a script. Its SET statements last if it succeeds.
func (c *Client) Run(ctx context.Context, text string, out engine.Output) error {
	query := url.Values{"format": {"batches"}, "watch": {fmt.Sprint(c.config.Watched)}}
	for name := range c.settings {
		query.Add("set", name+"="+c.settings.Get(name))
	}
	kind, body, err := c.body(text)
	if err != nil {
		return err
	}
	answer, err := c.call(ctx, http.MethodPost, "v1/sql", query, kind, body)
	if err != nil {
		return err
	}
	defer func() { _ = answer.Body.Close() }()
	c.update(func() { c.query = answer.Header.Get(queryHeader) })
	defer c.update(func() { c.query = "" })
	progress := func(s engine.Stats) { c.update(func() { c.stats = s }) }
	if err := relay.Replay(answer.Body, relay.Listener{Output: out, Notice: c.config.Notice, Reject: c.config.Reject, Progress: progress}); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	statements, _ := sql.Parse(text) // a newer server may know more
	for _, statement := range statements {
		if set, ok := statement.(*sql.Set); ok {
			c.settings.Set(engine.SettingName(set.Name.Name), set.Value.Text)
		}
	}
	return nil
}

// body returns a script's request, with standard input if the script may read that.
func (c *Client) body(text string) (kind string, body io.Reader, err error) {
	if c.config.Stdin == nil || !strings.Contains(strings.ToLower(text), "stdin") {
		return "application/sql", strings.NewReader(text), nil
	}
	var head strings.Builder
	form := multipart.NewWriter(&head)
	if err = form.WriteField("sql", text); err == nil {
		_, err = form.CreateFormField("stdin")
	}
	tail := "\r\n--" + form.Boundary() + "--\r\n"
	return form.FormDataContentType(), io.MultiReader(strings.NewReader(head.String()), c.config.Stdin, strings.NewReader(tail)), err
}

func (c *Client) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

// Stats returns the latest figures of the latest script. Any goroutine may call it.
func (c *Client) Stats() (stats engine.Stats) {
	c.update(func() { stats = c.stats })
	return stats
}

// Interrupt is engine.Session.Interrupt. It also reports false if the server cannot be asked.
func (c *Client) Interrupt() bool {
	var id string
	c.update(func() { id = c.query })
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	var answer struct{ Reading bool }
	return id != "" && c.fetch(ctx, http.MethodPost, "v1/queries/"+id+"/interrupt", &answer) == nil && answer.Reading
}

// Backup writes a backup of the server's folder.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	answer, err := c.call(ctx, http.MethodGet, "v1/backup", nil, jsonType, nil)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, answer.Body)
	return cmp.Or(err, answer.Body.Close())
}
