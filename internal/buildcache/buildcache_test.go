package buildcache

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestOnlyAWholeEntryOfTheSameRecipeIsReused(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", dir)
	var builds atomic.Int32
	get := func(recipe ...string) {
		want := strings.Repeat(strings.Join(recipe, "|"), 100000)
		got, err := Get(recipe, func() ([]byte, error) { builds.Add(1); return []byte(want), nil })
		if err != nil || string(got) != want {
			t.Errorf("%q gave %d bytes and %v", recipe, len(got), err)
		}
	}
	expect := func(what string, want int32) {
		t.Helper()
		if got := builds.Swap(0); got != want {
			t.Errorf("%s: %d builds, not %d", what, got, want)
		}
	}
	if _, err := Get([]string{"a", "b"}, func() ([]byte, error) { return nil, os.ErrInvalid }); !errors.Is(err, os.ErrInvalid) {
		t.Errorf("a failed build gave %v", err)
	}
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() { get("a", "b") })
	}
	runs.Wait()
	builds.Store(0)
	get("a", "b")
	expect("a second time", 0)

	entries, _ := filepath.Glob(dir + "/eglpipe/kernels/*")
	whole, err := os.ReadFile(entries[0])
	if err != nil || len(entries) != 1 {
		t.Fatal(entries, err)
	}
	for name, damaged := range map[string]string{"empty": "", "cut": string(whole[:len(whole)/2]), "changed": string(whole[:len(whole)-1]) + "!"} {
		if err := os.WriteFile(entries[0], []byte(damaged), 0o600); err != nil {
			t.Fatal(err)
		}
		get("a", "b")
		get("a", "b")
		expect(name, 1)
	}
	get("ab")
	expect("another recipe", 1)
	t.Setenv("XDG_CACHE_HOME", entries[0])
	get("a", "b")
	expect("a cache that cannot be written", 1)
}
