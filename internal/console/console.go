// Package console holds the web console, the reports that share its charts, and the
// demo that it opens on. Its browser code needs no build step and fetches nothing
// from elsewhere.
package console

import (
	"embed"
	"encoding/json"
	"net/http"
	"path"
)

//go:embed web
var files embed.FS

// policy lets a page run only the console's own files, talk only to its own server,
// and turn no text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves the console, which opens on the first of the examples. Its files
// hold no data, so they need no password.
func Handler(examples []Example) http.Handler {
	// The system's own table of types may lack these, or have them wrong.
	types := map[string]string{".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".json": "application/json", "": "text/plain"}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := path.Clean(r.URL.Path)
		if name == "/" {
			name = "/index.html"
		}
		content, err := files.ReadFile("web" + name)
		if name == "/examples.json" {
			content, err = json.Marshal(examples)
		}
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		_, _ = w.Write(content) // the browser may have gone
	})
}
