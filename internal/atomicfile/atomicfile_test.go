package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func writing(text string, result error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, result)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectOnly(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	if err != nil || string(got) != want || len(entries) != 1 {
		t.Fatalf("the file has %d bytes (%v) and its folder %v; want only %q", len(got), err, entries, want)
	}
}

func TestAFailedWriteLeavesTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "folder", "a")
	must(t, Check(path))
	must(t, Write(path, writing("old", nil)))
	err := Write(path, writing(strings.Repeat("x", 1<<20), syscall.ENOSPC))
	if !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), path) {
		t.Errorf("the error is %v", err)
	}
	expectOnly(t, path, "old")
}

func TestALinkIsWrittenThrough(t *testing.T) {
	target, link := filepath.Join(t.TempDir(), "a"), filepath.Join(t.TempDir(), "link")
	must(t, errors.Join(os.WriteFile(target, nil, 0o600), os.Symlink(target, link)))
	must(t, Write(link, writing("new", nil)))
	expectOnly(t, target, "new")
}

func TestAPipeIsNotReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	must(t, Write(path, writing("text", nil)))
	if got, err := io.ReadAll(reader); string(got) != "text" {
		t.Errorf("the pipe gave %q, %v", got, err)
	}
	must(t, reader.Close())
}

func TestARedirectedStreamKeepsWhatItHolds(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	must(t, writing("old ", nil)(log))
	must(t, Write(fmt.Sprint("/dev/fd/", log.Fd()), writing("new", nil)))
	must(t, log.Close())
	expectOnly(t, log.Name(), "old new")
}

func TestCheckRefusesWhatCannotBeAFile(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/file", nil, 0o600))
	for path, want := range map[string]error{dir: syscall.EISDIR, dir + "/file/a": syscall.ENOTDIR} {
		if err := Check(path); !errors.Is(err, want) {
			t.Errorf("%s gives %v, want %v", path, err, want)
		}
	}
}

func TestAWaitForAPipesReaderEnds(t *testing.T) {
	path, large := filepath.Join(t.TempDir(), "pipe"), writing(strings.Repeat("x", 4<<20), nil)
	must(t, syscall.Mkfifo(path, 0o600))
	expectEnd := func(want string) {
		t.Helper()
		if err := writePipe(t.Context(), path, 50*time.Millisecond, large); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if err := writePipe(ctx, path, time.Hour, large); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("an ended context gives %v", err)
		}
	}
	expectEnd("nothing has opened")
	idle, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	expectEnd("has taken nothing")
	must(t, idle.Close())
}

func TestAPipesReaderMayComeLate(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "pipe"), strings.Repeat("x", 1<<20)
	must(t, syscall.Mkfifo(path, 0o600))
	written := make(chan error)
	go func() { written <- writePipe(t.Context(), path, time.Hour, writing(text, nil)) }()
	time.Sleep(10 * pipeRetry)
	if got, err := os.ReadFile(path); string(got) != text {
		t.Errorf("the pipe gave %d bytes, %v", len(got), err)
	}
	must(t, <-written)
}
