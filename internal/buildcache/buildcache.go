// Package buildcache keeps what a compiler has made in the user's cache folder. Any goroutine
// or process may use it at once, because an entry is replaced whole.
package buildcache

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/eglpipe/eglpipe/internal/atomicfile"
)

// Get returns what build has made before from this recipe, or else calls it. The recipe is all
// that the result depends on. A cache that is damaged or cannot be written only costs time.
func Get(recipe []string, build func() ([]byte, error)) ([]byte, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return build()
	}
	name := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", recipe)))
	path := filepath.Join(dir, "eglpipe", "kernels", name)
	if entry, err := os.ReadFile(path); err == nil && len(entry) >= sha256.Size {
		if made := entry[sha256.Size:]; bytes.Equal(entry[:sha256.Size], seal(name, made)) {
			return made, nil
		}
	}
	made, err := build()
	if err == nil {
		_ = atomicfile.Write(path, func(w io.Writer) error { // the next run builds it again
			_, err := w.Write(append(seal(name, made), made...))
			return err
		})
	}
	return made, err
}

// seal covers the name too, so that one entry cannot pass for another.
func seal(name string, made []byte) []byte {
	sum := sha256.Sum256(append([]byte(name), made...))
	return sum[:]
}
