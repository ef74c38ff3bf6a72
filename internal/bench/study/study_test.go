package study

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/device"
	"github.com/eglpipe/eglpipe/internal/testkit/rig"
)

func open(t *testing.T, gpu bool) frame.Device {
	d, err := device.Open(gpu)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
	return d
}

func describe(rows []Row) (all []string) {
	for _, r := range rows {
		all = append(all, fmt.Sprintf("%s %d KB %s: %d copies of %d KB", r.Work, r.Bytes>>10, r.Memory, r.Copies, r.CopiedBytes>>10))
	}
	return all
}

func TestEveryWorkRunsInEveryMemory(t *testing.T) {
	rig.NeedGPU(t)
	rows, err := Run(t.Context(), open(t, true))
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for i, kb := range []int{16, 1024, 4096, 16384, 16384} {
		name := fmt.Sprint([]string{"multiply", "stream"}[i/4], " ", kb, " KB ")
		want = append(want, fmt.Sprint(name, "device: 3 copies of ", 3*kb, " KB"),
			name+"zero-copy: 0 copies of 0 KB", name+"managed: 0 copies of 0 KB")
	}
	if got := describe(rows); !slices.Equal(got, want) {
		t.Errorf("the rows are %q, want %q", got, want)
	}
	for _, r := range rows {
		t.Logf("%+v", r)
		if r.GPU <= 0 || r.Total < r.GPU {
			t.Errorf("%+v: the GPU's time is not a part of the total", r)
		}
	}
}

// jetson is a device and its stream, for the streaming kernel. As on that board, a kernel
// cannot reach managed memory that the host has. Detach is what shows the CPU its result.
type jetson struct {
	frame.Device
	frame.Stream
	abilities frame.Abilities
	blocks    [][]byte         // a Ptr is a place in this, from 1
	withHost  map[uintptr]bool // for managed blocks
	launches  int              // the kernel does nothing once these are used up
}

func newJetson(t *testing.T, launches int) *jetson {
	cpu := open(t, false)
	s, err := cpu.NewStream()
	if err != nil {
		t.Fatal(err)
	}
	abilities := frame.Abilities{CUDA: true, Integrated: true, MapHost: true, Managed: true}
	return &jetson{Device: cpu, Stream: s, abilities: abilities, withHost: map[uintptr]bool{}, launches: launches}
}

func (j *jetson) Abilities() frame.Abilities               { return j.abilities }
func (j *jetson) NewStream() (frame.Stream, error)         { return j, nil }
func (*jetson) Load(*frame.Kernel) (frame.Function, error) { return nil, nil }
func (*jetson) Close() error                               { return nil }

func (j *jetson) Alloc(size int, m frame.Memory) (frame.Block, error) {
	b, err := frame.AllocHost(size, frame.Host)
	j.blocks = append(j.blocks, b.Data)
	b.Ptr = uintptr(len(j.blocks))
	j.withHost[b.Ptr] = m == frame.Managed
	return b, err
}

func (j *jetson) Attach(f *frame.Frame) error {
	j.withHost[f.Planes[0].Ptr] = false
	j.blocks[f.Planes[0].Ptr-1] = slices.Clone(f.Planes[0].Data)
	return nil
}

func (j *jetson) Detach(f *frame.Frame) error {
	j.withHost[f.Planes[0].Ptr] = true
	copy(f.Planes[0].Data, j.blocks[f.Planes[0].Ptr-1])
	return nil
}

func (j *jetson) Launch(_ frame.Function, _ frame.Shape, args []byte) error {
	var m [3][]float32
	for i := range m {
		ptr := uintptr(binary.NativeEndian.Uint64(args[8*i:]))
		if j.withHost[ptr] {
			return errors.New("the kernel touched memory that the host has")
		}
		m[i] = floats(j.blocks[ptr-1])
	}
	j.launches--
	for i := 0; i < len(m[2]) && j.launches >= 0; i++ {
		m[2][i] = m[0][i] + 2*m[1][i]
	}
	return nil
}

func TestManagedMemoryIsAttachedForTheKernelOnly(t *testing.T) {
	rows, err := compareMemories(t.Context(), newJetson(t, 100), stream, 64)
	want := []string{"stream 16 KB device: 3 copies of 48 KB", "stream 16 KB zero-copy: 0 copies of 0 KB", "stream 16 KB managed: 0 copies of 0 KB"}
	if got := describe(rows); err != nil || !slices.Equal(got, want) {
		t.Errorf("the rows are %q (%v), want %q", got, err, want)
	}
}

func TestMemoryThatTheGPULacksIsLeftOut(t *testing.T) {
	d := newJetson(t, 100)
	d.abilities = frame.Abilities{CUDA: true}
	if rows, err := compareMemories(t.Context(), d, stream, 64); err != nil || len(rows) != 1 || rows[0].Memory != frame.DeviceMemory {
		t.Errorf("the rows are %q (%v), want one in device memory", describe(rows), err)
	}
}

func TestAStaleResultFails(t *testing.T) {
	_, err := compareMemories(t.Context(), newJetson(t, 3), stream, 64)
	if want := "stream of 64x64 in device memory: the result is wrong"; err == nil || err.Error() != want {
		t.Errorf("the error is %v, want %q", err, want)
	}
}

func TestOneWrongNumberOfAProductShows(t *testing.T) {
	a, b, c := []float32{1, 2, 3, 4}, []float32{5, 6, 7, 8}, []float32{19, 22, 43, 50}
	if !multiply.correct(a, b, c, 2) {
		t.Errorf("%v was refused", c)
	}
	for i := range c {
		wrong := slices.Clone(c)
		if wrong[i]++; multiply.correct(a, b, wrong, 2) {
			t.Errorf("%v was taken", wrong)
		}
	}
}

func TestRunStops(t *testing.T) {
	if _, err := Run(t.Context(), open(t, false)); err == nil || !strings.Contains(err.Error(), "needs a GPU") {
		t.Errorf("on the CPU, the error is %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, newJetson(t, 0)); !errors.Is(err, context.Canceled) {
		t.Errorf("once cancelled, the error is %v", err)
	}
}
