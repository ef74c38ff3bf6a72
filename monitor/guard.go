package monitor

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// guard lets in those who may see the pictures, and keeps other sites from embedding them.
type guard struct {
	token string
	next  http.Handler
}

func (g guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", policy())
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cache-Control", "no-store")
	switch {
	case g.token != "" && !g.accepts(r):
		// A browser then asks for it, so it stands in no address, history or bookmark.
		h.Set("WWW-Authenticate", `Basic realm="eglpipe", charset="UTF-8"`)
		http.Error(w, "give the token as a bearer token, or as the password of any user", http.StatusUnauthorized)
	case g.token == "" && !isLocal(r):
		http.Error(w, "without a token, this answers only on its own machine, as localhost or a loopback address", http.StatusForbidden)
	default:
		g.next.ServeHTTP(w, r)
	}
}

func (g guard) accepts(r *http.Request) bool {
	_, given, _ := r.BasicAuth()
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given = strings.TrimSpace(rest)
	}
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(g.token)) // hides the length too
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

// isLocal checks the name as well as the peer, because any site can point its own name at 127.0.0.1.
// The peer of a Unix socket has no address.
func isLocal(r *http.Request) bool {
	if peer, err := netip.ParseAddrPort(r.RemoteAddr); err == nil && !peer.Addr().IsLoopback() {
		return false
	}
	host := (&url.URL{Host: r.Host}).Hostname()
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
