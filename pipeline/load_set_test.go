package pipeline

import (
	"image"
	"testing"
)

func TestSetOverridesTheFile(t *testing.T) {
	camera := func(change func(*declaredCamera)) func(*Graph) {
		return func(g *Graph) {
			c := g.nodes[1].stage.(declaredCamera)
			change(&c)
			g.nodes[1].stage = c
		}
	}
	for set, change := range map[string]func(*Graph){
		"backend=cuda":                 func(g *Graph) { g.Backend = CUDA },
		"fuse=":                        func(g *Graph) { g.NoFuse = false },
		"cam.size=64x48":               camera(func(c *declaredCamera) { c.Size = image.Pt(64, 48) }),
		"cam.fps=":                     camera(func(c *declaredCamera) { c.FPS = 0 }),
		"cam.launch=a b=1 ! c #d":      camera(func(c *declaredCamera) { c.Launch = "a b=1 ! c #d" }),
		"cam.mean=[1, 2]":              camera(func(c *declaredCamera) { c.Mean = []float64{1, 2} }),
		"cam.mount.position.1=9":       camera(func(c *declaredCamera) { c.Mount.Position[1] = 9 }),
		"small.from.memory=managed":    func(g *Graph) { g.nodes[2].from[0].Memory = Managed },
		"small.from=cam":               func(g *Graph) { g.nodes[2].from[0] = Edge{Stage: "cam"} },
		"screen.from.0.memory=managed": func(g *Graph) { g.nodes[0].from[0].Memory = Managed },
		"screen.from.cam.queue=9":      func(g *Graph) { g.nodes[0].from[1].Queue = 9 },
		"screen.from.queue=9":          func(g *Graph) { g.nodes[0].from[0].Queue, g.nodes[0].from[1].Queue = 9, 9 },
		"more.type=camera":             func(g *Graph) { g.Add("more", declaredCamera{}) },
	} {
		t.Run(set, func(t *testing.T) {
			want := cleanGraph()
			change(want)
			g, err := loadDeclared(cleanFile, set)
			expectGraph(t, g, err, want)
		})
	}
}

func TestSetLeavesOtherUsersOfAnAnchorAlone(t *testing.T) {
	g, err := loadDeclared("stages:\n  cam: {type: camera}\n  a: &s {type: screen, from: cam}\n  b: *s\n", "b.from.memory=device")
	want := New()
	cam := want.Add("cam", declaredCamera{})
	want.Add("a", declaredScreen{}, cam)
	want.Add("b", declaredScreen{}, cam.In(DeviceMemory))
	expectGraph(t, g, err, want)
}

func TestAWrongSetIsBlamedOnTheFlag(t *testing.T) {
	for set, want := range map[string]string{
		"cam.size":                  "write it as stage.key=value",
		"cam..size=1x1":             "write it as stage.key=value",
		"cma.size=1x1":              `there is no stage "cma"; did you mean "cam"?`,
		"cam.sise=1x1":              `cam: the key "sise" is unknown; did you mean "size"?`,
		"cam.size=big":              `cam: size "big" is not a size`,
		"cam.size.x=1":              `"1280x720" has no key "x"`,
		"backnd=cpu":                `the key "backnd" is unknown; did you mean "backend"?`,
		"small.from.memory=manged":  `small: memory "manged" is unknown; did you mean "managed"?`,
		"screen.from.2.queue=1":     `"2" is not an index of this list of 2`,
		"screen.from.other.queue=1": `no edge is called "other"`,
	} {
		_, err := loadDeclared(cleanFile, set)
		expectProblems(t, err, "--set "+set+": "+want)
	}
}
