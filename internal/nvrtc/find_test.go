package nvrtc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestTheSearchCoversEachInstallerAndSkipsWhatTheDriverCannotRun(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"CUDA_HOME", "CONDA_PREFIX", "VIRTUAL_ENV", "HOME"} {
		t.Setenv(name, filepath.Join(dir, name))
	}
	newestFirst := []string{
		"/VIRTUAL_ENV/lib/python3.12/site-packages/nvidia/cu13/lib/libnvrtc.so.13",
		"/CONDA_PREFIX/lib/libnvrtc.so.12",
		"/HOME/.local/lib/python3.8/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.11.2",
		"/CUDA_HOME/lib64/libnvrtc.so.10.2",
	}
	for _, name := range newestFirst {
		if err := os.MkdirAll(filepath.Dir(dir+name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(dir+name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for i := range newestFirst {
		var found []string
		for _, path := range candidates(13 - i) {
			if name, ok := strings.CutPrefix(path, dir); ok {
				found = append(found, name)
			}
		}
		if !slices.Equal(found, newestFirst[i:]) {
			t.Errorf("for CUDA %d it tries %q", 13-i, found)
		}
	}
}

func TestAMissingLibrarySaysWhatToDo(t *testing.T) {
	for chosen, want := range map[string]string{"": "install cuda-nvrtc", "/no/libnvrtc.so": "must name the file", "libm.so.6": "is not NVRTC"} {
		t.Setenv(Variable, chosen)
		if _, err := Find(9000); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", chosen, err)
		}
	}
}
