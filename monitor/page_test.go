package monitor

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/testkit"
	"github.com/eglpipe/eglpipe/pipeline"
)

// browser is a tab of Chromium, which can reach only loopback.
type browser struct {
	*testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		testkit.Skip(t, "tool", err.Error())
	}
	testkit.NeedNative(t)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(time.Minute),
		chromedp.NoSandbox, // containers lack what it needs
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))
	ctx, closeBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(closeBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 720))

	complaints, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range complaints {
			if err != nil {
				return
			}
			if !strings.HasPrefix(m.Text, "Failed to load resource") { // which the page deals with
				t.Errorf("the console says: %v", m)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); <-done })
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

// await waits until a JavaScript expression has this value, as text.
func (b browser) await(expression, want string) {
	b.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
		if err == nil && got == want {
			return
		}
		if time.Now().After(deadline) {
			b.Fatalf("%s is %q, want %q: %v", expression, got, want, err)
		}
	}
}

func textOf(selector string) string {
	return fmt.Sprintf("document.querySelector(%q)?.textContent.trim()", selector)
}

func rowOf(stage string) string { return "li:has([data-stage=" + stage + "])" }

// shoot leaves a screenshot in the folder that EGLPIPE_SHOTS names, if any.
func (b browser) shoot(name string) {
	if dir := os.Getenv("EGLPIPE_SHOTS"); dir != "" {
		png, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		if err != nil || os.WriteFile(filepath.Join(dir, name+".png"), png, 0o600) != nil {
			b.Errorf("no screenshot %s: %v", name, err)
		}
	}
}

// The canvas's colour, in steps that JPEG's error does not reach.
const shownColor = `picture.hidden ? "" : ((c) => (c.drawImage(picture, 0, 0), c.getImageData(9, 9, 1, 1)))(new OffscreenCanvas(10, 10).getContext("2d"))
	.data.slice(0, 3).map((v) => Math.round(v / 50) * 50)`

func crowded() *pipeline.Graph {
	g := &pipeline.Graph{Name: strings.Repeat("a long name ", 30)}
	for i := range 6 {
		cam := g.Add(fmt.Sprintf("camera_%d_%s", i, strings.Repeat("with_a_long_name", i)), camera(250, 0, byte(50*i)))
		for j := range 4 {
			g.Add(fmt.Sprintf("reader-%d-%d", i, j), taking(time.Duration(j*j)*4*time.Millisecond), cam)
		}
	}
	return g
}

// One browser serves all the steps, because starting it takes longer than they do.
func TestThePageInChromium(t *testing.T) {
	const markup = `<img src=x onerror="document.title=1"></script>&amp; "é"`
	b := openBrowser(t)
	g := &pipeline.Graph{Name: markup}
	cam := g.Add("cam", camera(200, 100, 50))
	g.Add("slow", taking(60*time.Millisecond), cam)
	g.Add("__proto__", failing(markup), cam).OnError = pipeline.DisableOnError
	run := start(t, g)

	var serving atomic.Pointer[http.Handler]
	var previews atomic.Int32
	show := func(run *pipeline.Run) { serving.Store(new(http.StripPrefix("/under", New(run, "secret")))) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler := serving.Load()
		if handler == nil {
			panic(http.ErrAbortHandler)
		}
		if strings.Contains(r.URL.Path, "/preview/") {
			previews.Add(1)
		}
		(*handler).ServeHTTP(w, r)
	}))
	defer server.Close()
	show(run)
	b.do(chromedp.Navigate(strings.Replace(server.URL, "//", "//me:secret@", 1) + "/under/"))

	t.Log("it shows the graph, and the file's words as text")
	b.await(textOf("h1"), markup)
	b.await(textOf(rowOf("__proto__")+" .error"), markup)
	b.await(textOf("#health"), "1 disabled")
	b.await(`document.images.length`, "0")
	b.await(`[...document.querySelector("`+rowOf("slow")+` .edge .what").children].map((e) => e.textContent)`, "from cam,host,direct,no copy")
	b.await(`/^[1-9][\d.]* fps\+[\d.]+ ms\d+ queue_full \([\d.]+\/s\)$/.test(`+textOf(rowOf("slow")+" .edge")+`.split("no copy")[1])`, "true")
	b.await(`[rails.querySelectorAll("circle").length, rails.querySelectorAll(".host").length]`, "3,2")
	if previews.Load() != 0 {
		t.Error("it has asked for a preview before any click")
	}

	t.Log("a click shows a stage's frames, or why there are none")
	b.do(chromedp.Click("[data-stage=slow]"))
	b.await(shownColor, "200,100,50")
	b.await(`(window.first ??= caption.textContent) !== caption.textContent`, "true")
	b.shoot("three")
	b.do(chromedp.KeyEvent(kb.ArrowDown), chromedp.KeyEvent(kb.Enter))
	b.await(textOf("#reason"), "no picture: __proto__ is disabled: "+markup)

	t.Log("closing the preview ends its requests")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.await(`[chosen.hidden, document.activeElement.dataset.stage]`, "true,__proto__")
	time.Sleep(200 * time.Millisecond)
	asked := previews.Load()
	if time.Sleep(600 * time.Millisecond); previews.Load() != asked {
		t.Error("it still asks for previews")
	}

	t.Log("it shows that the pipeline is gone, and follows the next")
	b.do(chromedp.KeyEvent(kb.Home), chromedp.KeyEvent(kb.Enter))
	b.await(shownColor, "200,100,50")
	serving.Store(nil)
	b.await(textOf("#health")+`.startsWith("no answer since")`, "true")
	b.await(textOf("#reason"), "no picture: the pipeline does not answer")
	b.shoot("gone")
	run.Stop()
	g = pipeline.New()
	g.Add("sink", pipeline.Sink(func(context.Context, *frame.Frame) error { return nil }), g.Add("cam", camera(0, 150, 250)))
	run = start(t, g)
	show(run)
	b.await(textOf("#health"), "running")
	b.await(shownColor, "0,150,250")

	t.Log("after a reload, thirty stages fit a phone")
	if err := run.Reload(crowded()); err != nil {
		t.Fatal(err)
	}
	b.await(`document.querySelectorAll("li").length`, "30")
	b.await(textOf("#reason"), `there is no stage "cam"`)
	for _, width := range []int64{1280, 360} {
		b.do(chromedp.EmulateViewport(width, 720))
		b.await("innerWidth", fmt.Sprint(width))
		b.do(chromedp.KeyEvent(kb.Escape), chromedp.KeyEvent(kb.End), chromedp.KeyEvent(kb.Enter))
		b.await(shownColor, "250,0,250")
		b.shoot(fmt.Sprint("thirty-", width))
		b.await(`[...document.querySelectorAll("html, header, li, aside")].filter((e) => e.scrollWidth > e.clientWidth).length`, "0")
		b.await(`((e, box = e.getBoundingClientRect()) => e.contains(document.elementFromPoint(box.x + 9, box.y + 9)))(document.activeElement)`, "true")
	}
}
