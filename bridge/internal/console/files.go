package console

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strings"
)

//go:embed static
var static embed.FS

// policy allows the page's own files and port, and nothing else. With no Trusted
// Types policy to be had, even the page's own script can't turn text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

var pageHeaders = map[string]string{
	"Content-Security-Policy":      policy,
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin",
	"Cache-Control":                "no-cache",
}

// contentTypes is fixed, because the system's own table can call a script plain text.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".mjs":  "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
	".txt":  "text/plain; charset=utf-8",
}

// newFiles serves the page, which holds no data and so needs no session.
func newFiles() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range pageHeaders {
			w.Header().Set(name, value)
		}
		name := path.Join("static", r.URL.Path)
		if r.URL.Path == "/" {
			name += "/index.html"
		}
		contentType := contentTypes[path.Ext(name)]
		if _, err := fs.Stat(static, name); err != nil || contentType == "" || !strings.HasPrefix(name, "static/") {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", contentType)
		http.ServeFileFS(w, r, static, name)
	})
}

// Page returns the page's routes for serve's port, where it signs in with a token and does what that may do.
func Page() map[string]http.Handler {
	files := newFiles()
	routes := map[string]http.Handler{"GET /{$}": files}
	entries, _ := static.ReadDir("static")
	for _, entry := range entries {
		if entry.IsDir() {
			routes["GET /"+entry.Name()+"/"] = files
		} else {
			routes["GET /"+entry.Name()] = files
		}
	}
	routes["GET /lib/port.js"] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		r.URL.Path = "/lib/port-of-serve.js"
		files.ServeHTTP(w, r)
	})
	return routes
}
