package pipeline

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
)

func cameraWith(keys string) string {
	return "stages:\n  end: {type: screen, from: cam}\n  cam:\n    type: camera\n    " + keys + "\n"
}

func TestVariablesGiveTextThatIsReadNoFurther(t *testing.T) {
	const awkward = "a: [b] # ${OTHER} $${ *c\n  d: e"
	t.Setenv("AWKWARD", awkward)
	t.Setenv("SIDE", "64")
	t.Setenv("EMPTY", "")
	for keys, want := range map[string]declaredCamera{
		"launch: ${AWKWARD}":             {Launch: awkward},
		"launch: a${EMPTY}b${SIDE}":      {Launch: "ab64"},
		"launch: $${SIDE} $SIDE $$ $":    {Launch: "${SIDE} $SIDE $$ $"},
		"size: ${SIDE}x${SIDE}":          {Size: image.Pt(64, 64)},
		`controls: {gain: "${SIDE}"}`:    {Controls: map[string]int{"gain": 64}},
		"program: ${SIDE} ${UNSET} $${ ": {Program: "${SIDE} ${UNSET} $${"},
	} {
		g, err := loadDeclared(cameraWith(keys))
		if err != nil {
			t.Errorf("%s: %v", keys, err)
		} else if got := g.Stage("cam"); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s gave %+v", keys, got)
		}
	}
	g, err := loadDeclared(cameraWith(""), "cam.password=${SIDE}")
	if err != nil || g.Stage("cam").(declaredCamera).Password != "${SIDE}" {
		t.Errorf("--set was not taken as typed: %v", err)
	}
}

func TestAWrongVariableIsBlamedOnItsLine(t *testing.T) {
	t.Setenv("WORD", "swordfish")
	for keys, want := range map[string]string{
		"launch: a ${NOT_SET_AT_ALL}": "p.yaml:5:13: cam: launch needs the environment variable NOT_SET_AT_ALL, which is not set",
		"launch: ${1}":                "p.yaml:5:13: cam: launch holds a ${ that starts no variable",
		"launch: ${WORD":              "p.yaml:5:13: cam: launch holds a ${ that starts no variable",
		"size: ${WORD}":               `p.yaml:5:11: cam: size "${WORD}" is not a size`,
		"controls: {gain: ${WORD}}":   `p.yaml:5:...quote a value that holds a variable`,
		"mean: [${WORD}, 1]":          `p.yaml:5:...quote a value that holds a variable`,
	} {
		_, err := loadDeclared(cameraWith(keys))
		expectProblems(t, err, want)
	}
}

// Each password has the mark at both ends, so that a part of it is noticed too.
const secretMark = "zq9x"

func randomPassword(r *rand.Rand, signs string) string {
	middle := make([]byte, r.IntN(6))
	for i := range middle {
		middle[i] = signs[r.IntN(len(signs))]
	}
	return secretMark + string(middle) + secretMark
}

func TestNoProblemOfAFileShowsAPassword(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 20))
	for range 30 {
		password := randomPassword(r, `@#!:/?%$"'\*&=`)
		address := "rtsp://" + strings.Repeat("u", r.IntN(80)) + ":" + password + "@camera/a"
		_, asFile := Load(address, nil)
		errs := []error{asFile}
		for _, start := range []string{"!", "*", "@", "%", "`", "|", ">", `"`, "[", "{", "\xff"} {
			_, err := loadDeclared(cameraWith("password: " + start + password + "\n    size: wrong"))
			errs = append(errs, err)
		}
		for _, keys := range []string{"size: " + address, "mount: " + address, "password:" + password, "from: " + address} {
			_, err := loadDeclared(cameraWith(keys))
			errs = append(errs, err)
		}
		for _, keys := range []string{"password: a,b,", "launch: rtsp://u:a,"} {
			_, err := loadDeclared("stages:\n  cam: {type: camera, " + keys + secretMark + "@camera}\n  end: {type: screen, from: cam}")
			errs = append(errs, err)
		}
		for _, set := range []string{
			"nobody.password=", "cam.pasword=", "cam.pass=", "cam.password:", "password=", "cam.password.x=", "cam={password: ",
			"cam.size=rtsp://u:", "cam.url=u:", "nobody.launch=rtspsrc user-pw=", "nobody.launch=rtspsrc location=rtsp://u:",
		} {
			_, err := loadDeclared(cameraWith(""), set+password+"@camera")
			errs = append(errs, err)
		}
		for i, err := range errs {
			if err == nil || strings.Contains(err.Error(), secretMark) {
				t.Fatalf("case %d with %s: %v", i, password, err)
			}
		}
	}
}

// blabber tells its settings to everybody.
type blabber struct {
	Password string `key:"password" secret:"true"`
	Launch   string `key:"launch"`
	failAt   string
	read     *int
}

func (blabber) Spec() Spec { return Spec{Type: "blabber"} }

func (b blabber) words() string {
	return fmt.Sprintf("heard: %s %[1]q %s %s %[3]q", b.Password, url.UserPassword("u", b.Password), b.Launch)
}

func (b blabber) fail(at string) error {
	if b.failAt == at {
		return KeyErrorf("launch", "%s: %w", b.words(), io.ErrNoProgress)
	}
	return nil
}

func (b blabber) Validate() error { return b.fail("validate") }

func (b blabber) Open(_ context.Context, env *SourceEnv) (Reader, error) {
	env.Log.With("a", b.words()).WithGroup("b").Warn(b.words(), "c", errors.New(b.words()), slog.Group("d", "e", b))
	if b.failAt == "panic" {
		panic(b.words())
	}
	b.read = new(0)
	return b, b.fail("open")
}

func (b blabber) Read(context.Context) (*frame.Frame, error) {
	if *b.read++; *b.read > 1 {
		return nil, b.fail("read")
	}
	f := frame.Borrow(func(*frame.Frame) {})
	f.Format, f.Memory = frame.Format{Pixel: frame.Gray8, Size: image.Pt(1, 1)}, Host
	f.Planes[0] = frame.Plane{Data: []byte{0}, Pitch: 1}
	return f.Retain(), nil
}

func (b blabber) Info() SourceInfo {
	return SourceInfo{Notes: []string{b.words()}, Fallbacks: []string{b.words()}}
}

func (blabber) Progress() Progress { return Progress{} }

func (blabber) Close() error { return nil }

func TestNothingThatAStageSaysShowsAPassword(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 21))
	launches := []string{"rtsp://u:%s@camera/a", "src location=rtsp://u:%s@camera ! b", "src user-pw=%s ! b", "src user-pw=%q ! b", "http://camera/?password=%s", "configs/rtsp:/u:%s@camera/a", "rtsp:/u:%s@camera"}
	for i := range 60 {
		b := blabber{
			Password: randomPassword(r, "@#!:/?% \"'\\\n"),
			Launch:   fmt.Sprintf(launches[i%len(launches)], randomPassword(r, `@#!:/?%'\`)),
			failAt:   []string{"validate", "open", "read", "panic"}[i%4],
		}
		g := New()
		g.Add("end", Sink(func(context.Context, *frame.Frame) error { return nil }), g.Add("cam", b))
		var said bytes.Buffer
		run := g.Start(t.Context(), Options{Log: slog.New(slog.NewJSONHandler(&said, nil))})
		err := run.Wait()
		if b.failAt != "panic" && !errors.Is(err, io.ErrNoProgress) {
			t.Fatalf("the cause is lost: %v", err)
		}
		if err := json.NewEncoder(&said).Encode([]any{err.Error(), run.Plan(), run.Stats()}); err != nil {
			t.Fatal(err)
		}
		if text := said.String(); strings.Contains(text, secretMark) || !strings.Contains(text, "heard: ***") {
			t.Fatalf("%+v said:\n%s", b, text)
		}
	}
}
