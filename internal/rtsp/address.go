package rtsp

import (
	"errors"
	"net/url"
	"strings"
)

// ParseURL reads a camera's address. A password in it need not be percent-encoded, unless it
// holds a slash. No error repeats any of the text, and each reads on from the word "url".
func ParseURL(text string) (*url.URL, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), "://")
	if scheme = strings.ToLower(scheme); scheme != "rtsp" && scheme != "rtsps" {
		return nil, errors.New("must start with rtsp:// or rtsps://, as in rtsp://192.168.1.64:554/main")
	}
	authority, path, _ := strings.Cut(rest, "/")
	var user *url.Userinfo
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		name, password, _ := strings.Cut(authority[:at], ":")
		user, rest = url.UserPassword(unescape(name), unescape(password)), rest[at+1:]
	}
	u, err := url.Parse(scheme + "://" + rest)
	switch {
	// Guessing could send a part of the password to the wrong host.
	case strings.Contains(path, "@") && (user != nil || err != nil):
		return nil, errors.New("has an @ after a /; give the password in its own key, or write / in it as %2F and @ in the path as %40")
	case err != nil || u.Hostname() == "" || len(u.Port()) == 5 && u.Port() > "65535" || len(u.Port()) > 5:
		return nil, errors.New("is not an address such as rtsp://192.168.1.64:554/main; check its host and port, and write % in its path as %25")
	case strings.Contains(rest, "#"):
		return nil, errors.New("has a # in its path; write that as %23")
	}
	u.User = user
	return u, nil
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
