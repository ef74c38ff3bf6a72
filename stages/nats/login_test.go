package nats

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"log/slog"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit/natsd"
	"github.com/eglpipe/eglpipe/pipeline"
)

func save(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

// certificate signs itself, and serves both ends.
func certificate(t *testing.T) (cert, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	c := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}, IsCA: true, BasicConstraintsValid: true,
	}
	signed, err := x509.CreateCertificate(rand.Reader, c, c, public, private)
	must(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return save(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})), save(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}))
}

type keyPair struct {
	nkeys.KeyPair
	public string
	seed   []byte
}

func newKeyPair(t *testing.T, kind nkeys.PrefixByte) (k keyPair) {
	var err error
	k.KeyPair, err = nkeys.CreatePair(kind)
	must(t, err)
	k.public, err = k.PublicKey()
	must(t, err)
	k.seed, err = k.Seed()
	must(t, err)
	return k
}

// issue signs a JWT for the holder of another key.
func (k keyPair) issue(t *testing.T, to keyPair, claims string) string {
	encode := base64.RawURLEncoding.EncodeToString
	text := encode([]byte(`{"typ": "JWT", "alg": "ed25519-nkey"}`)) + "." +
		encode(fmt.Appendf(nil, `{"iss": %q, "sub": %q, "nats": {"version": 2, %s}}`, k.public, to.public, claims))
	signature, err := k.Sign([]byte(text))
	must(t, err)
	return text + "." + encode(signature)
}

// account gives the settings of a server that trusts one account, and a user's .creds file.
func account(t *testing.T) (settings, creds string) {
	const unlimited = `"subs": -1, "data": -1, "payload": -1`
	operator, account, user := newKeyPair(t, nkeys.PrefixByteOperator), newKeyPair(t, nkeys.PrefixByteAccount), newKeyPair(t, nkeys.PrefixByteUser)
	settings = fmt.Sprintf("operator: %q\nresolver: MEMORY\nresolver_preload {%s: %q}", operator.issue(t, operator, `"type": "operator"`),
		account.public, operator.issue(t, account, `"type": "account", "limits": {"conn": -1, `+unlimited+`}`))
	const block = "-----BEGIN %s-----\n%s\n------END %[1]s------\n"
	text := fmt.Sprintf(block, "NATS USER JWT", account.issue(t, user, `"type": "user", `+unlimited)) + fmt.Sprintf(block, "USER NKEY SEED", user.seed)
	return settings, save(t, []byte(text))
}

func TestTheRightLoginWorksAndAWrongOneIsNamed(t *testing.T) {
	t.Parallel()
	cert, key := certificate(t)
	otherCert, _ := certificate(t)
	user, stranger := newKeyPair(t, nkeys.PrefixByteUser), newKeyPair(t, nkeys.PrefixByteUser)
	operator, creds := account(t)
	_, otherCreds := account(t)
	const refused = "refuses these credentials"
	tls := fmt.Sprintf("tls {cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true}", cert, key)
	for name, c := range map[string]struct {
		settings     string
		right, wrong Server
		want         string
	}{
		"password": {`authorization {user: u, password: "p@ss#1!"}`, Server{User: "u", Password: "p@ss#1!"}, Server{User: "u", Password: "hunter2"}, refused},
		"token":    {`authorization {token: "sesame"}`, Server{Token: "sesame"}, Server{Token: "hunter2"}, refused},
		"nkey":     {fmt.Sprintf("authorization {users: [{nkey: %s}]}", user.public), Server{NKey: save(t, user.seed)}, Server{NKey: save(t, stranger.seed)}, refused},
		"creds":    {operator, Server{Creds: creds}, Server{Creds: otherCreds}, refused},
		"ca":       {tls, Server{CA: cert, Cert: cert, Key: key}, Server{CA: otherCert, Cert: cert, Key: key}, "certificate is not trusted"},
		"no TLS":   {"", Server{}, Server{CA: cert}, "has no TLS"},
		"no file":  {"", Server{}, Server{Creds: filepath.Join(t.TempDir(), "absent.creds")}, "absent.creds"},
		"permission": {
			`authorization {users: [{user: u, password: pass, permissions: {publish: [frames, "_INBOX.>"]}}, {user: v, password: pass, permissions: {publish: other, subscribe: "_INBOX.>"}}]}`,
			Server{User: "u", Password: "pass"}, Server{User: "v", Password: "pass"}, "give this user the permission",
		},
	} {
		t.Run(name, func(t *testing.T) {
			url := natsd.Start(t, c.settings).URL
			c.right.URL, c.wrong.URL = url, url
			var got album
			for _, g := range []*pipeline.Graph{row(camera(tiny, 50), Out{Server: c.wrong, Subject: "frames"}), row(In{Server: c.wrong, Subject: "frames"}, got.sink())} {
				if err := result(t, start(t, g)); err == nil || strings.Count(err.Error(), c.want) != 1 || strings.Contains(err.Error(), "hunter2") {
					t.Errorf("got %v, want %q", err, c.want)
				}
			}
			start(t, row(camera(tiny, 50), Out{Server: c.right, Subject: "frames"}))
			start(t, row(In{Server: c.right, Subject: "frames"}, got.sink()))
			got.await(t, 2)
		})
	}
}

// Validation connects to nothing.
func TestWrongSettingsAreRefused(t *testing.T) {
	s := Server{URL: "nats://server.invalid"}
	for want, stage := range map[string]interface{ Validate() error }{
		"url must be like":        Out{Server: Server{URL: "nats://:4222"}, Subject: "a"},
		"or start with tls://":    Out{Server: Server{URL: s.URL + ","}, Subject: "a"},
		"nats://host:4222":        In{Server: Server{URL: "http://server.invalid"}, Subject: "a"},
		"give that as token":      In{Server: Server{URL: "nats://sesame@server.invalid"}, Subject: "a"},
		"two ways to log in":      In{Server: Server{URL: s.URL, User: "u", Token: "t"}, Subject: "a"},
		"cert needs key":          Join{Server: Server{URL: s.URL, Cert: "c"}, Subject: "a"},
		"only a receiver":         Out{Server: s, Subject: "a.*"},
		"has no spaces":           Out{Server: s, Subject: "a 0\r\nPUB b"},
		"an empty word":           In{Server: s, Subject: "a..b"},
		"the whole last word":     In{Server: s, Subject: "a.>.b"},
		"a word of your own":      In{Server: s, Subject: ">"},
		"a group's name":          In{Server: s, Subject: "a", Group: "my group"},
		"in_flight needs group":   In{Server: s, Subject: "a", InFlight: 2},
		"quality needs send: jpe": Out{Server: s, Subject: "a", Quality: 50},
	} {
		if err := stage.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	_, err := Out{Send: JPEG}.Plan([]pipeline.Feed{{Format: frame.Floats(tiny.Size), View: new(frame.View)}}, nil)
	if err == nil || !strings.Contains(err.Error(), "use send: raw") {
		t.Error(err)
	}
}

// lines counts the lines of a log.
type lines struct{ atomic.Int32 }

func (l *lines) Write(line []byte) (int, error) {
	l.Add(1)
	return len(line), nil
}

func TestATroubleThatComesWithEachConnectionDoesNotFloodTheLog(t *testing.T) {
	t.Parallel()
	var log lines
	l, err := newLink(Server{URL: natsd.Start(t, "").URL}, "a", slog.New(slog.NewTextHandler(&log, nil)))
	must(t, err)
	start, connections := time.Now(), 0
	l.run(func(*session) error {
		if connections++; connections == 5 {
			l.end(nil)
		}
		return errLagging
	})
	if got := log.Load(); got == 0 || got > 2 && time.Since(start) < remind {
		t.Errorf("%d lines for %d connections", got, connections)
	}
}
