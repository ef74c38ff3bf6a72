package nvrtc

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Variable names the library to use, in place of a search.
const Variable = "EGLPIPE_NVRTC"

// oldest is the major release of JetPack 4's CUDA.
const oldest = 10

// Find loads the newest NVRTC whose major release a driver can run, such as 12060's.
func Find(driver int) (*Compiler, error) {
	if path := os.Getenv(Variable); path != "" {
		c, err := open(path)
		if err != nil {
			return nil, fmt.Errorf("%s must name the file libnvrtc.so: %w", Variable, err)
		}
		return c, nil
	}
	for _, path := range candidates(driver / 1000) {
		if c, err := open(path); err == nil {
			return c, nil
		}
	}
	return nil, fmt.Errorf("compiling CUDA needs NVRTC, and none was found of CUDA %d or older, which this driver runs; "+
		"install cuda-nvrtc from NVIDIA's packages, JetPack or conda-forge, or set %s to the path of libnvrtc.so, or give the kernel as PTX", driver/1000, Variable)
}

func candidates(newest int) (paths []string) {
	dirs := folders()
	for major := newest; major >= oldest; major-- {
		name := fmt.Sprintf("libnvrtc.so.%d", major)
		for _, dir := range dirs {
			found, _ := filepath.Glob(filepath.Join(dir, name+"*")) // a folder with an odd name has none
			paths = append(paths, found...)
		}
		paths = append(paths, name, name+".2") // the names of CUDA 10 and 11 end so
	}
	return paths
}

// folders has patterns for where toolkits, JetPack, conda and pip put the library.
func folders() (dirs []string) {
	set := func(roots ...string) []string {
		return slices.DeleteFunc(roots, func(root string) bool { return root == "" })
	}
	conda, venv := os.Getenv("CONDA_PREFIX"), os.Getenv("VIRTUAL_ENV")
	for _, root := range set(os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), conda, "/usr/local/cuda*", "/opt/cuda*") {
		dirs = append(dirs, filepath.Join(root, "lib64"), filepath.Join(root, "lib"))
	}
	for _, root := range set(venv, conda, os.ExpandEnv("$HOME/.local"), "/usr/local", "/usr") {
		dirs = append(dirs, filepath.Join(root, "lib/python3*/*-packages/nvidia/cu*/lib"))
	}
	return dirs
}

// Headers lists the folders that hold the headers of the compiler's toolkit, such as cuda_fp16.h.
func (c *Compiler) Headers() (dirs []string) {
	if !filepath.IsAbs(c.Path) {
		return []string{"/usr/include"}
	}
	for _, beside := range []string{"../include", "../targets/*/include", "../../cuda_runtime/include"} {
		found, _ := filepath.Glob(filepath.Join(filepath.Dir(c.Path), beside))
		dirs = append(dirs, found...)
	}
	return dirs
}
