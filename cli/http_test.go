package cli

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestOnlyLoopbackAddressesGoWithoutAToken(t *testing.T) {
	for text, want := range map[string]struct {
		address  string
		loopback bool
	}{
		"8080":                     {"127.0.0.1:8080", true},
		":8080":                    {"127.0.0.1:8080", true},
		"LocalHost:0":              {"127.0.0.1:0", true},
		"127.0.0.2:80":             {"127.0.0.2:80", true},
		"[::1]:80":                 {"[::1]:80", true},
		"0.0.0.0:80":               {"0.0.0.0:80", false},
		"[::]:80":                  {"[::]:80", false},
		"localhost.site.example:1": {"localhost.site.example:1", false},
		"":                         {},
		"localhost":                {},
		"65536":                    {},
		"::1:80":                   {},
		"http://localhost:8080":    {},
	} {
		if address, loopback, err := parseAddress(text); address != want.address || loopback != want.loopback || (err != nil) != (address == "") {
			t.Errorf("%q gave %q, %v, %v", text, address, loopback, err)
		}
	}
}

func TestHTTPRefusesBeforeAnyFrame(t *testing.T) {
	w := newWorkspace(t)
	_, log := w.pipectl(2, "run", "p.yaml", "--frames", "1", "--http", "192.0.2.1:0") // an address that no machine has
	w.expect(log, "token in EGLPIPE_HTTP_TOKEN")

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	defer func() { w.must(taken.Close()) }()
	_, log = w.pipectl(1, "run", "p.yaml", "--frames", "1", "--http", taken.Addr().String())
	w.expect(log, taken.Addr().String()+" is in use")
	if w.count("out/*") > 0 {
		t.Error("frames were written")
	}
}

func TestHTTPPrintsItsAddressAndNeverItsToken(t *testing.T) {
	const token = "0f6c1d9e7b"
	w := newWorkspace(t)
	w.write("live.yaml", "stages:\n  cam: {type: test, size: 64x48}\n  end: {type: discard, from: cam}\n")
	cmd := w.command("run", "live.yaml", "--http", "0", "--stats", "stats.json", "--backend", "cpu")
	cmd.Env = append(cmd.Env, tokenVariable+"="+token+"\r") // as from a file with CRLF
	pipe, err := cmd.StderrPipe()
	w.must(err)
	w.must(cmd.Start())
	log := bufio.NewReader(pipe)
	first, _ := log.ReadString('\n')
	url := regexp.MustCompile(`http://127\.0\.0\.1:[1-9]\d*/`).FindString(first)

	status := func(given string) int {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"preview/end", nil)
		w.must(err)
		request.Header.Set("Authorization", "Bearer "+given)
		response, err := http.DefaultClient.Do(request)
		w.must(err)
		w.must(response.Body.Close())
		return response.StatusCode
	}
	wrong, right := status(token+"0"), status(token)
	for right == http.StatusServiceUnavailable { // it is still starting
		right = status(token)
	}
	if wrong != 401 || right != 200 {
		t.Errorf("the wrong token got %d, and the right one %d", wrong, right)
	}
	w.must(cmd.Process.Signal(os.Interrupt))
	rest, _ := io.ReadAll(log)
	w.must(cmd.Wait())
	if strings.Contains(first+string(rest), token) {
		t.Errorf("the token is in the log:\n%s%s", first, rest)
	}
	w.expect(string(rest), "1 copy for previews")
	w.expect(w.read("stats.json"), `"preview_copies": 1`)
}
