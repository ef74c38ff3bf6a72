package ops

import (
	"bytes"
	"io/fs"
	"regexp"
	"testing"
)

func TestEachKernelCanBeCutFromItsModule(t *testing.T) {
	files, err := fs.Glob(modules, "ptx/*.ptx")
	if err != nil || len(files) == 0 {
		t.Fatalf("no modules: %v", err)
	}
	entry := regexp.MustCompile(`\.entry (\w+)\(`)
	for _, file := range files {
		ptx, _ := modules.ReadFile(file)
		returns := 0
		for _, name := range entry.FindAllSubmatch(ptx, -1) {
			cut := only(ptx, string(name[1]))
			returns += bytes.Count(cut, []byte("\tret;"))
			if bytes.Count(cut, []byte(".entry")) != 1 || !bytes.Contains(cut, name[0]) || !bytes.Contains(cut, []byte(".target sm_53")) ||
				bytes.Count(cut, []byte("{")) != bytes.Count(cut, []byte("}")) {
				t.Errorf("%s of %s is not whole and alone", name[1], file)
			}
		}
		if want := bytes.Count(ptx, []byte("\tret;")); returns < want {
			t.Errorf("the kernels of %s return in %d places, want %d", file, returns, want)
		}
	}
}
