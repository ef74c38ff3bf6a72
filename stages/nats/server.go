package nats

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"unicode"

	gonats "github.com/nats-io/nats.go"

	"github.com/eglpipe/eglpipe/pipeline"
)

// maxSubject keeps a subject, with a prefix and an inbox, well within a server's control line.
const maxSubject = 255

// Server says where a NATS server is, and how to log in.
type Server struct {
	URL      string `key:"url" required:"true" doc:"Such as nats://host:4222, or tls://, ws:// or wss://. Commas part the servers of a cluster. It need not be up yet."`
	User     string `key:"user" doc:"A user's name."`
	Password string `key:"password" secret:"true" doc:"That user's password."`
	Token    string `key:"token" secret:"true" doc:"A token, in place of a user."`
	Creds    string `key:"creds" path:"true" doc:"A .creds file, with a user's JWT and seed."`
	NKey     string `key:"nkey" path:"true" doc:"A file with a user's NKey seed."`
	CA       string `key:"ca" path:"true" default:"the system's" doc:"A PEM file of the authorities that may sign the server's certificate. It turns TLS on."`
	Cert     string `key:"cert" path:"true" doc:"This client's certificate, as a PEM file. It turns TLS on."`
	Key      string `key:"key" path:"true" doc:"That certificate's private key, as a PEM file."`
}

func (s Server) check() error {
	var logins []string
	for _, login := range [][2]string{{"user", s.User}, {"token", s.Token}, {"creds", s.Creds}, {"nkey", s.NKey}} {
		if login[1] != "" {
			logins = append(logins, login[0])
		}
	}
	switch {
	case len(logins) > 1:
		return pipeline.KeyErrorf(logins[1], "%s and %s are two ways to log in; keep one", logins[0], logins[1])
	case s.Password != "" && s.User == "":
		return pipeline.KeyErrorf("password", "password needs user")
	case s.Cert != "" && s.Key == "":
		return pipeline.KeyErrorf("cert", "cert needs key, the file of its private key")
	case s.Key != "" && s.Cert == "":
		return pipeline.KeyErrorf("key", "key needs cert, the file of its certificate")
	}
	_, err := s.addresses()
	return err
}

// addresses refuses a URL without a host, for which the client would try its default server.
func (s Server) addresses() (list []string, err error) {
	for text := range strings.SplitSeq(s.URL, ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		switch {
		case err != nil || u.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme):
			return nil, pipeline.KeyErrorf("url", "url must be like nats://host:4222, or start with tls://, ws:// or wss://; give a password with signs in it as password")
		case u.User != nil && !hasPassword(u): // nothing would know to hide it
			return nil, pipeline.KeyErrorf("url", "url has a token or a lone user in it; give that as token or user")
		}
		list = append(list, u.String())
	}
	return list, nil
}

func hasPassword(u *url.URL) bool {
	_, has := u.User.Password()
	return has
}

// options reads the files of credentials, and so blames the key of one that is wrong.
func (s Server) options() (o gonats.Options, err error) {
	o = gonats.GetDefaultOptions()
	o.User, o.Password, o.Token = s.User, s.Password, s.Token
	o.Servers, err = s.addresses()
	apply := func(key, path string, option gonats.Option) {
		if path == "" {
			return
		}
		if problem := option(&o); problem != nil {
			err = errors.Join(err, &pipeline.KeyError{Key: key, Err: problem})
		}
	}
	apply("creds", s.Creds, gonats.UserCredentials(s.Creds))
	apply("ca", s.CA, gonats.RootCAs(s.CA))
	apply("cert", s.Cert, gonats.ClientCert(s.Cert, s.Key))
	apply("nkey", s.NKey, func(o *gonats.Options) error {
		option, err := gonats.NkeyOptionFromSeed(s.NKey)
		if err != nil {
			return err
		}
		return option(o)
	})
	return o, err
}

func checkSubject(subject string, wildcards bool) error {
	if len(subject) > maxSubject || strings.ContainsFunc(subject, isBlank) {
		return pipeline.KeyErrorf("subject", "a subject has no spaces, and %d bytes at most", maxSubject)
	}
	words := strings.Split(subject, ".")
	for i, word := range words {
		switch wild := strings.ContainsAny(word, "*>"); {
		case word == "":
			return pipeline.KeyErrorf("subject", "subject %q has an empty word; write it like drone1.frames", subject)
		case wild && !wildcards:
			return pipeline.KeyErrorf("subject", "subject %q has a wildcard, which only a receiver may use", subject)
		case wild && word != "*" && (word != ">" || i < len(words)-1):
			return pipeline.KeyErrorf("subject", "in subject %q, * must be a whole word, and > the whole last word", subject)
		}
	}
	if words[0] == reserved || words[0] == "*" || words[0] == ">" || strings.HasPrefix(subject, "$") || words[0] == "_INBOX" {
		return pipeline.KeyErrorf("subject", "subject %q would take in the traffic of the server or of these stages; start it with a word of your own", subject)
	}
	return nil
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }

// matches reports whether a pattern with wildcards takes in a subject.
func matches(pattern, subject string) bool {
	words, given := strings.Split(pattern, "."), strings.Split(subject, ".")
	for i, word := range words {
		if i == len(given) || word != "*" && word != ">" && word != given[i] {
			return false
		}
	}
	return len(words) == len(given) || words[len(words)-1] == ">"
}
