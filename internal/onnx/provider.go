package onnx

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	ort "github.com/yalue/onnxruntime_go"
)

// The providers, which are ONNX Runtime's ways of running a model.
const (
	CPU      = "cpu"
	CUDA     = "cuda"
	TensorRT = "tensorrt"
)

// Has reports why a provider cannot be used, or nil. It loads that provider's own libraries.
func Has(provider string) error {
	if err := Load(); err != nil {
		return err
	}
	o, err := newOptions(Settings{Provider: provider, Threads: 1}, nil)
	if err != nil {
		return err
	}
	return o.Destroy()
}

// Settings say how a model is run.
type Settings struct {
	Provider string
	Threads  int
}

// newOptions returns options that the caller must destroy. The model is nil for a mere trial.
func newOptions(s Settings, m *Model) (*ort.SessionOptions, error) {
	o, err := ort.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		o.SetIntraOpNumThreads(s.Threads),
		o.AddSessionConfigEntry("session.intra_op.allow_spinning", "0"), // other stages need the cores between frames
	)
	if err == nil && s.Provider == TensorRT {
		err = addTensorRT(o, m)
	}
	if err == nil && s.Provider != CPU { // it also takes the nodes that TensorRT leaves
		err = addCUDA(o)
	}
	if err != nil {
		_ = o.Destroy() // it only fails the second time
		return nil, brief(err)
	}
	return o, nil
}

func addCUDA(o *ort.SessionOptions) error {
	cuda, err := ort.NewCUDAProviderOptions()
	if err != nil {
		return err
	}
	return errors.Join(o.AppendExecutionProviderCUDA(cuda), cuda.Destroy())
}

// addTensorRT keeps engines, which take minutes to build, in a folder for each version of a
// file: the provider's own key does not cover the weights.
func addTensorRT(o *ort.SessionOptions, m *Model) error {
	trt, err := ort.NewTensorRTProviderOptions()
	if err != nil {
		return err
	}
	if cache, noCache := os.UserCacheDir(); m != nil && noCache == nil {
		version := sha256.Sum256(fmt.Append(nil, m.path, m.file.Size(), m.file.ModTime().UnixNano()))
		if dir := filepath.Join(cache, "eglpipe", "tensorrt", fmt.Sprintf("%x", version[:8])); os.MkdirAll(dir, 0o700) == nil {
			err = trt.Update(map[string]string{"trt_engine_cache_enable": "1", "trt_engine_cache_path": dir})
		}
	}
	return errors.Join(err, o.AppendExecutionProviderTensorRT(trt), trt.Destroy())
}
