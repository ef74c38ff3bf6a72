package monitor

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"sync"
)

// The page is the same for every run: all that it shows comes as JSON, and is set as text.
var (
	//go:embed page/page.html
	markup string
	//go:embed page/page.css
	style string
	//go:embed page/rails.js
	rails string
	//go:embed page/page.js
	behaviour string
)

// asParsed gives a text as a browser hashes it, whatever line ends the checkout has.
func asParsed(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

var page = sync.OnceValue(func() string {
	return strings.NewReplacer("<style></style>", "<style>"+style+"</style>",
		`<script type="module"></script>`, `<script type="module">`+rails+behaviour+"</script>").Replace(markup)
})

var policy = sync.OnceValue(func() string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(asParsed(text)))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return "default-src 'none'; script-src " + hash(rails+behaviour) + "; style-src " + hash(style) +
		"; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
})

func servePage(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, page()) // it fails only if the viewer has gone
}
