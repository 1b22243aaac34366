package httpapi

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	linkLife    = 15 * time.Minute
	sessionLife = 7 * 24 * time.Hour
	// wrongDelay slows the guessing of passwords on each connection.
	wrongDelay = 100 * time.Millisecond
)

// admit refuses the requests that another site's page makes, and those that lack a
// needed password.
func (s *Server) admit(x *exchange, r route) error {
	// A page can point its own name at this server, but cannot have its certificate.
	if host := (&url.URL{Host: x.Host}).Hostname(); x.TLS == nil && !s.knowsHost(host) {
		return refuse(http.StatusForbidden, "this server does not answer to the name %s; use its address, or start it with --http-host %[1]s", host)
	}
	if foreign(x.Request) {
		return refuse(http.StatusForbidden, "requests from the pages of other sites are refused")
	}
	if token := bearer(x.Request); !r.public && !s.isPassword(token) && !s.tokens.valid(token) {
		return unauthorized(x)
	}
	return nil
}

func (s *Server) knowsHost(host string) bool {
	_, err := netip.ParseAddr(host)
	same := func(name string) bool { return strings.EqualFold(name, host) }
	return err == nil || same("localhost") || slices.ContainsFunc(s.Hosts, same)
}

// foreign reports whether a browser sent r for a page of another origin, other than
// by following a link to the console.
func foreign(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return false
	case "":
		origin, err := url.Parse(r.Header.Get("Origin"))
		return err != nil || origin.String() != "" && !strings.EqualFold(origin.Host, r.Host)
	}
	return r.Method != http.MethodGet || r.URL.Path != "/" || r.Header.Get("Sec-Fetch-Dest") != "document"
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return token
}

// isPassword takes the same time whatever the password's bytes and length.
func (s *Server) isPassword(token string) bool {
	got, want := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(s.Password))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && token != ""
}

func unauthorized(x *exchange) error {
	x.w.Header().Set("WWW-Authenticate", `Bearer realm="riffle"`)
	if bearer(x.Request) == "" {
		return refuse(http.StatusUnauthorized, "the password is needed, in the header Authorization: Bearer PASSWORD")
	}
	time.Sleep(wrongDelay)
	return refuse(http.StatusUnauthorized, "the password is wrong, or the sign-in has expired")
}

// SignInToken returns a token that opens one session of the console, within 15 minutes.
func (s *Server) SignInToken() string { return s.tokens.issue(true, linkLife) }

// signIn trades the password or a one-time token for a session's token. The console
// keeps that itself: a cookie would go to every other port of the same host.
func (s *Server) signIn(x *exchange) error {
	if token := bearer(x.Request); !s.isPassword(token) && !s.tokens.take(true, token) {
		return unauthorized(x)
	}
	return x.answer(map[string]any{"token": s.tokens.issue(false, sessionLife), "expires_in": sessionLife.Seconds()})
}

func (s *Server) signOut(x *exchange) error {
	s.tokens.take(false, bearer(x.Request))
	x.w.WriteHeader(http.StatusNoContent)
	return nil
}

// tokens holds the expiry of each token, by its hash, so that the time of a look-up
// tells nothing of it.
type tokens struct {
	mu      sync.Mutex
	expires map[tokenKey]time.Time
}

type tokenKey struct {
	link bool
	hash [sha256.Size]byte
}

func keyOf(link bool, token string) tokenKey { return tokenKey{link, sha256.Sum256([]byte(token))} }

func (t *tokens) issue(link bool, life time.Duration) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.expires == nil {
		t.expires = map[tokenKey]time.Time{}
	}
	token, now := rand.Text(), time.Now()
	maps.DeleteFunc(t.expires, func(_ tokenKey, end time.Time) bool { return end.Before(now) })
	t.expires[keyOf(link, token)] = now.Add(life)
	return token
}

// valid reports whether a token is that of a session.
func (t *tokens) valid(token string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.expires[keyOf(false, token)].After(time.Now())
}

// take ends a token, and reports whether it was valid.
func (t *tokens) take(link bool, token string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer delete(t.expires, keyOf(link, token))
	return t.expires[keyOf(link, token)].After(time.Now())
}
