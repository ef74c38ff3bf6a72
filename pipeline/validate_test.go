package pipeline

import (
	"context"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
)

type declaredOnly struct{}

func (declaredOnly) Spec() Spec { return Spec{Type: "idle"} }

func TestValidateChecksAGraphBuiltInGo(t *testing.T) {
	resize, screen := declaredResize{Size: image.Pt(8, 8)}, declaredScreen{}
	for want, build := range map[string]func(g *Graph, cam *Node){
		`the stage name "a.b" is not allowed`:    func(g *Graph, cam *Node) { g.Add("a.b", screen, cam) },
		`the stage name "" is not allowed`:       func(g *Graph, cam *Node) { g.Add("", screen, cam) },
		"the stage name ...longer than 128":      func(g *Graph, cam *Node) { g.Add(strings.Repeat("a", 129), screen, cam) },
		"cam: another stage has this name":       func(g *Graph, _ *Node) { g.Add("cam", declaredCamera{}) },
		"a: the stage is nil":                    func(g *Graph, cam *Node) { g.Add("a", nil, cam) },
		"b: the stage is nil":                    func(g *Graph, cam *Node) { g.Add("b", (*declaredResize)(nil), cam) },
		"c: the stage is nil":                    func(g *Graph, cam *Node) { g.Add("c", Sink(nil), cam) },
		"a: ...neither a Source nor an Operator": func(g *Graph, cam *Node) { g.Add("a", declaredOnly{}, cam) },
		"a: size is required":                    func(g *Graph, cam *Node) { g.Add("a", declaredResize{}, cam) },
		"a: size 8x-1 is out of range":           func(g *Graph, cam *Node) { g.Add("a", declaredResize{Size: image.Pt(8, -1)}, cam) },
		"a: fps NaN is not a finite number":      func(g *Graph, _ *Node) { g.Add("a", &declaredCamera{FPS: math.NaN()}) },
		"a: mean.1 -1 is out of range":           func(g *Graph, _ *Node) { g.Add("a", declaredCamera{Mean: []float64{0, -1}}) },
		`a: format "bgr" is not allowed here`:    func(g *Graph, _ *Node) { g.Add("a", declaredCamera{Format: frame.BGR}) },
		`a: memory "9" is not allowed here`:      func(g *Graph, cam *Node) { g.Add("a", screen, cam.In(9)) },
		"a: queue -1 is out of range":            func(g *Graph, _ *Node) { g.Add("a", screen, Edge{Stage: "cam", Queue: -1}) },
		"a: stage is required":                   func(g *Graph, _ *Node) { g.Add("a", screen, Edge{}) },
		`backend "7" is not allowed here`:        func(g *Graph, _ *Node) { g.Backend = 7 },
		"a: camera is a source and reads no":     func(g *Graph, cam *Node) { g.Add("a", declaredCamera{}, cam) },
		"a: resize needs an input":               func(g *Graph, _ *Node) { g.Add("a", resize) },
		"a: pair takes 2 inputs, not 1":          func(g *Graph, cam *Node) { g.Add("a", declaredPair{}, cam) },
		"b: resize takes one input, not 2":       func(g *Graph, cam *Node) { g.Add("b", resize, cam, g.Add("a", resize, cam)) },
		`a: reads "cam" twice`:                   func(g *Graph, cam *Node) { g.Add("a", screen, cam, cam.In(Host)) },
		`b: "a" cannot be read`:                  func(g *Graph, cam *Node) { g.Add("b", resize, g.Add("a", screen, cam)) },
		"b: panic in Validate: behind":           func(g *Graph, cam *Node) { g.Add("b", declaredPair{Near: -1}, cam, g.Add("a", resize, cam)) },
		"no stage makes frames":                  func(g *Graph, _ *Node) { *g = Graph{} },
		"b: the stages form a cycle, a -> b -> c -> a": func(g *Graph, _ *Node) {
			g.Add("c", resize, g.Add("b", resize, g.Add("a", resize, Edge{Stage: "c"})))
		},
		"2049 stages are too many; the limit is 2048": func(g *Graph, cam *Node) {
			for i := range 2048 {
				g.Add(fmt.Sprint(i), screen, cam)
			}
		},
	} {
		t.Run(want, func(t *testing.T) {
			g := New()
			build(g, g.Add("cam", declaredCamera{}))
			expectProblems(t, g.Validate(), want)
		})
	}
}

func TestValidateAcceptsFuncStagesAndUnreadOutputs(t *testing.T) {
	g := New()
	cam := g.Add("cam", declaredCamera{})
	g.Add("unread", declaredResize{Size: image.Pt(frame.MaxSide, 1)}, cam)
	g.Add("mine", Sink(func(context.Context, *frame.Frame) error { return nil }), cam)
	expectProblems(t, g.Validate())
}

func TestACycleIsReportedExactlyWhenAStageReachesItself(t *testing.T) {
	const stages = 6
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var reaches [stages + 2][stages + 2]bool
		g := New()
		g.Add("0", declaredCamera{})
		g.Add("1", declaredCamera{})
		for i := 2; i < len(reaches); i++ {
			from := random.Perm(min(i+random.IntN(3), len(reaches)))
			reaches[i][from[0]], reaches[i][from[1]] = true, true
			g.Add(fmt.Sprint(i), declaredPair{}, Edge{Stage: fmt.Sprint(from[0])}, Edge{Stage: fmt.Sprint(from[1])})
		}
		cyclic := false
		for k := range reaches { // Warshall's closure
			for i := range reaches {
				for j := range reaches {
					reaches[i][j] = reaches[i][j] || reaches[i][k] && reaches[k][j]
				}
				cyclic = cyclic || reaches[i][i]
			}
		}
		if err := g.Validate(); (err != nil) != cyclic || cyclic && !strings.Contains(err.Error(), "cycle") {
			t.Fatalf("cyclic is %v, but Validate gives %v", cyclic, err)
		}
	}
}
