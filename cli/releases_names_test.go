package cli

import (
	"bufio"
	"encoding"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages"
)

var recordNames = flag.String("record", "", "write today's names to this file, for a new release")

// names is a set of lines such as "flag run --frames uint64".
type names map[string]bool

func (n names) add(words ...any) { n[strings.TrimSpace(fmt.Sprintln(words...))] = true }

func (n names) addCommands() {
	for _, cmd := range newRoot(stages.All()).Commands() {
		n.add("command", cmd.Name())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				n.add("flag", cmd.Name(), "--"+f.Name, f.Value.Type())
			}
		})
	}
	for _, board := range pipeline.Boards() {
		n.add("board", board)
	}
}

// addSchema lists the keys of a JSON Schema with their choices and bounds.
func (n names) addSchema(path string, schema any) {
	s, _ := schema.(map[string]any)
	list := func(key string) []any { l, _ := s[key].([]any); return l }
	keys, _ := s["properties"].(map[string]any)
	for key, inner := range keys {
		n.add("key", path+"."+key)
		n.addSchema(path+"."+key, inner)
	}
	if keys != nil {
		n.add(append([]any{"requires", path}, list("required")...)...)
	}
	for _, choice := range list("enum") {
		n.add("choice", path, choice)
	}
	for _, form := range append(list("anyOf"), s["items"], s["additionalProperties"]) {
		if form != nil {
			n.addSchema(path, form)
		}
	}
	for bound, word := range map[string]string{"minimum": "least", "maximum": "most", "minItems": "fewest", "maxItems": "longest"} {
		if limit, ok := s[bound]; ok {
			n.add(word, path, limit)
		}
	}
}

// addType lists the JSON fields of a Go type, which covers those that only some machines give.
func (n names) addType(path string, t reflect.Type) {
	switch kind := t.Kind(); {
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		n.add("json", path, "string")
	case kind == reflect.Pointer:
		n.addType(path, t.Elem())
	case kind == reflect.Slice || kind == reflect.Array:
		n.addType(path+"[]", t.Elem())
	case kind == reflect.Map:
		n.addType(path+".*", t.Elem())
	case kind == reflect.Struct:
		for f := range t.Fields() {
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); f.Anonymous && name == "" {
				n.addType(path, f.Type)
			} else if name != "" && name != "-" {
				n.addType(path+"."+name, f.Type)
			}
		}
	case kind == reflect.String || kind == reflect.Bool:
		n.add("json", path, kind)
	default:
		n.add("json", path, "number")
	}
}

// addValue lists the fields of a decoded document.
func (n names) addValue(path string, v any) {
	switch v := v.(type) {
	case map[string]any:
		for key, inner := range v {
			if key != "driver_dropped" && !strings.HasSuffix(path, ".dropped_by") { // these come and go
				n.add("json", path+"."+key)
				n.addValue(path+"."+key, inner)
			}
		}
	case []any:
		for _, inner := range v {
			n.addValue(path+"[]", inner)
		}
	}
}

// addMetrics lists the metrics of a scrape with their labels, and each state and reason among those.
func (n names) addMetrics(scrape string) {
	for _, metric := range regexp.MustCompile(`(?m)^# TYPE (eglpipe_.*)`).FindAllStringSubmatch(scrape, -1) {
		n.add("metric", metric[1])
	}
	for _, sample := range regexp.MustCompile(`(?m)^(eglpipe_\w+)\{(.*)\}`).FindAllStringSubmatch(scrape, -1) {
		for label := range strings.SplitSeq(sample[2], ",") {
			if name, _, _ := strings.Cut(label, "="); name != "state" && name != "reason" {
				label = name
			}
			n.add("label", sample[1], label)
		}
	}
}

// addServed lists the routes that answer, and the fields and metrics behind them.
func (n names) addServed(w workspace) {
	w.write("live.yaml", "stages:\n  cam: {type: test, size: 64x48}\n  box: {type: blackbox, from: cam, path: a.mcap, before: 1s}\n")
	cmd := w.command("run", "live.yaml", "--http", "0")
	pipe, err := cmd.StderrPipe()
	w.must(err)
	w.must(cmd.Start())
	first, _ := bufio.NewReader(pipe).ReadString('\n')
	url := regexp.MustCompile(`http://[0-9.:]+`).FindString(first)
	ask := func(route string) (body []byte) {
		method, path, _ := strings.Cut(route, " ")
		w.await(route, func() bool {
			request, err := http.NewRequestWithContext(w.Context(), method, url+path, nil)
			w.must(err)
			response, err := http.DefaultClient.Do(request)
			w.must(err)
			body, err = io.ReadAll(response.Body)
			w.must(err)
			w.must(response.Body.Close())
			return response.StatusCode < 300
		})
		n.add("route", route)
		return body
	}
	for _, route := range []string{"GET /preview/box", "GET /", "GET /healthz", "POST /trigger", "POST /trigger/box"} {
		ask(route)
	}
	var status map[string]any
	w.decode(string(ask("GET /status.json")), &status)
	status["stats"] = nil // as those of --stats
	n.addValue("status", status)
	n.addMetrics(string(ask("GET /metrics")))
	w.must(cmd.Process.Signal(os.Interrupt))
	w.must(cmd.Wait())
}

func (w workspace) names() names {
	n := names{}
	n.addCommands()
	text, _ := w.pipectl(0, "schema")
	var schema map[string]any
	w.decode(text, &schema)
	n.addSchema("file", schema)
	for name, definition := range schema["definitions"].(map[string]any) {
		n.addSchema(name, definition)
	}
	for path, report := range map[string]any{
		"stats": pipeline.Stats{}, "plan": pipeline.Plan{}, "tune": []pipeline.Trial{},
		"probe": probeReport{}, "probe-test": testReport{}, "bench": benchReport{},
	} {
		n.addType(path, reflect.TypeOf(report))
	}
	n.addServed(w)
	return n
}

// keeps reports whether a line of a release still holds: bounds may widen, and keys become optional.
func (n names) keeps(line string) bool {
	old := strings.Fields(line)
	wider := map[string]float64{"least": -1, "fewest": -1, "most": 1, "longest": 1}[old[0]]
	if n[line] || wider == 0 && old[0] != "requires" {
		return n[line]
	}
	for today := range n {
		now := strings.Fields(today)
		if now[0] != old[0] || now[1] != old[1] {
			continue
		}
		if wider == 0 {
			return !slices.ContainsFunc(now[2:], func(key string) bool { return !slices.Contains(old[2:], key) })
		}
		was, _ := strconv.ParseFloat(old[2], 64)
		is, _ := strconv.ParseFloat(now[2], 64)
		return wider*is >= wider*was
	}
	return wider != 0 // the bound is gone
}

func TestWhichChangesKeepAPromise(t *testing.T) {
	today := names{"key a.b": true, "most a.b 20": true, "least a.b 5": true, "requires a b": true}
	for line, want := range map[string]bool{
		"key a.b": true, "key a.c": false,
		"most a.b 10": true, "most a.b 30": false, "least a.b 6": true, "least a.b 1": false, "most a.c 1": true,
		"requires a b c": true, "requires a": false, "requires z": false,
	} {
		if today.keeps(line) != want {
			t.Errorf("%q: want %v", line, want)
		}
	}
}

func TestEachReleasesNamesStillExist(t *testing.T) {
	w := newWorkspace(t)
	today := w.names()
	if *recordNames != "" {
		w.must(os.WriteFile(*recordNames, []byte(strings.Join(slices.Sorted(maps.Keys(today)), "\n")+"\n"), 0o666))
	}
	eachRelease(t, func(t *testing.T, folder string) {
		list, err := os.ReadFile(filepath.Join(folder, "names.txt"))
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(list)) {
			if line = strings.TrimSpace(line); !today.keeps(line) {
				t.Errorf("this no longer holds: %s", line)
			}
		}
	})
}
