package device

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/cuda"
)

type gpu struct {
	abilities frame.Abilities

	mu        sync.Mutex
	modules   []cuda.Module
	functions map[*frame.Kernel]*function
	watches   map[string]*watch
	turns     atomic.Uint64 // counts the watched work
	clock     clock
}

// function is a loaded kernel.
type function struct {
	raw    cuda.Function
	kernel *frame.Kernel
}

func openGPU() (frame.Device, error) {
	abilities, err := cuda.Start()
	if err != nil {
		return nil, err
	}
	return &gpu{abilities: abilities, functions: map[*frame.Kernel]*function{}, watches: map[string]*watch{}}, nil
}

func (d *gpu) Abilities() frame.Abilities { return d.abilities }

func (d *gpu) Alloc(size int, m frame.Memory) (frame.Block, error) {
	switch m {
	case frame.DeviceMemory:
		return cuda.AllocDevice(size)
	case frame.ZeroCopy:
		return cuda.AllocPinned(size)
	case frame.Managed:
		return cuda.AllocManaged(size, d.abilities.ConcurrentManaged)
	}
	return frame.AllocHost(size, m)
}

func (*gpu) Pin(b frame.Block, readOnly bool) (frame.Block, error) { return cuda.Pin(b, readOnly) }

func (d *gpu) Load(k *frame.Kernel) (frame.Function, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if fn, ok := d.functions[k]; ok {
		return fn, nil
	}
	module, err := cuda.LoadModule(k.PTX)
	if err != nil {
		return nil, err
	}
	d.modules = append(d.modules, module)
	fn, err := module.Function(k.Name)
	if err != nil {
		return nil, err
	}
	d.functions[k] = &function{fn, k}
	return d.functions[k], nil
}

func (d *gpu) Close() error {
	err := errors.Join(d.closeWatches(), d.clock.close())
	for _, module := range d.modules {
		err = errors.Join(err, module.Close())
	}
	return err
}
