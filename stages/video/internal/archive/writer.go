package archive

import (
	"cmp"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/stages/video/internal/container"
)

const (
	// fragmentSpan is how much of the stream's own time one write holds.
	fragmentSpan = 250 * time.Millisecond
	// longestWait is how long a picture stays in memory if no more come.
	longestWait = 350 * time.Millisecond
	// loneFrame is how long a picture lasts if nothing tells.
	loneFrame = time.Second / 30
)

// writer gathers pictures into fragments, and decides where files end.
type writer struct {
	folder *folder
	fail   func(error)
	timer  *time.Timer

	track   container.Track // of the latest keyframe
	known   bool            // there has been one
	first   Picture         // of the file; without data between files
	file    *file           // nil until its first fragment
	sealing *file           // the one before it
	pending []frame.Packet

	shown, decoded time.Duration // the file's latest times
	step           time.Duration // between its last two decoding times

	// cut is a keyframe that will start a file, once the pictures that follow it but are shown
	// before it have come. Those need the old file's pictures too, so they go there, with a copy of it.
	cut    Picture
	copied bool
}

func (w *writer) run(queue <-chan Picture, failed <-chan struct{}) {
	w.timer = time.NewTimer(longestWait)
	defer w.timer.Stop()
	var err error
	for more := true; more && err == nil; {
		var p Picture
		select {
		case p, more = <-queue:
			err = w.take(p)
		case <-w.timer.C:
			if err = w.completeCut(); err == nil {
				err = w.flush(w.decoded + w.lasts())
			}
		case <-failed:
			more = false
		}
	}
	w.fail(err)
	w.fail(w.closeFile(w.lasts()))
	w.sealing.wait()
	w.folder.makeRoom(0)
}

// lasts guesses how long the latest picture is shown.
func (w *writer) lasts() time.Duration { return cmp.Or(w.first.Period, w.step, loneFrame) }

func (w *writer) take(p Picture) error {
	if w.cut.Data != nil && p.Data != nil && !p.Key && p.PTS < w.cut.PTS {
		if !w.copied {
			w.add(w.cut)
		}
		w.copied = true
		w.add(p)
		return nil
	}
	if err := w.completeCut(); err != nil {
		return err
	}
	if p.Data == nil {
		return w.end(w.decoded+w.lasts(), w.lasts())
	}
	if p.Key {
		if err := w.readKey(&p); err != nil {
			return err
		}
	}
	switch {
	case w.first.Data == nil && p.Key:
		w.begin(p)
	case w.first.Data == nil || p.PTS < w.first.PTS: // it cannot be decoded
	case p.Key && (p.Cut || w.file != nil && w.folder.isLarge(w.file.Size())):
		w.cut, w.copied = p, false
		w.timer.Reset(longestWait)
		return w.flush(p.DTS)
	default:
		// A player can seek only to the start of a fragment.
		if n := len(w.pending); n > 0 && (p.DTS-w.pending[0].DTS >= fragmentSpan || p.Key && !w.pending[n-1].Key) {
			if err := w.flush(p.DTS); err != nil {
				return err
			}
		}
		w.add(p)
	}
	return nil
}

// readKey ends the file if a keyframe has another format. One that was damaged on its way counts
// as no keyframe.
func (w *writer) readKey(p *Picture) error {
	track := w.track
	changed, err := track.Update(p.Codec, p.Data, p.Color)
	switch {
	case err != nil && w.known:
		p.Key = false
		return nil
	case err == nil && changed && w.first.Data != nil:
		w.folder.Log.Info("the format has changed, so the recording goes on in a new file")
		err = w.end(w.decoded+w.lasts(), w.lasts())
	}
	w.track, w.known = track, true
	return err
}

func (w *writer) begin(key Picture) {
	w.first, w.shown, w.decoded, w.step = key, key.PTS, key.DTS, 0
	w.add(key)
}

func (w *writer) add(p Picture) {
	if len(w.pending) == 0 {
		w.timer.Reset(longestWait)
	}
	w.pending = append(w.pending, p.Packet)
	w.shown, w.decoded, w.step = max(w.shown, p.PTS), p.DTS, max(p.DTS-w.decoded, 0)
}

func (w *writer) completeCut() error {
	key := w.cut
	if key.Data == nil {
		return nil
	}
	w.cut = Picture{}
	lasts := key.PTS - w.shown
	if lasts <= 0 {
		lasts = w.lasts()
	}
	err := w.end(w.decoded+lasts, lasts)
	w.begin(key)
	return err
}

// flush writes the pending packets, in a new file if they are its first.
func (w *writer) flush(next time.Duration) (err error) {
	if len(w.pending) == 0 {
		return nil
	}
	if w.file == nil {
		h := container.Header{Kind: w.folder.Kind, Track: w.track, Period: w.first.Period, Start: w.first.Taken}
		w.file, err = w.folder.create(h, w.pending, next, w.fail)
	} else {
		err = w.file.write(w.pending, next)
	}
	clear(w.pending)
	w.pending = w.pending[:0]
	return err
}

func (w *writer) end(next, lasts time.Duration) error {
	if err := w.flush(next); err != nil {
		return err
	}
	w.first = Picture{}
	return w.closeFile(lasts)
}

func (w *writer) closeFile(lasts time.Duration) error {
	if w.file == nil {
		return nil
	}
	w.sealing.wait() // or a slow disk would let them pile up
	w.sealing, w.file = w.file, nil
	return w.sealing.close(lasts)
}
