package mavlink

import (
	"log/slog"
	"sync"
	"time"
)

// loss is why a result does not reach the autopilot, or not whole.
type loss uint8

const (
	none loss = iota
	tooOld
	overtaken
	noLink
	noNumber
	notBelow
	noPose
	blind
	uncalibrated
	notDown
	farApart
	lossKinds
)

var lossTexts = [lossKinds]string{
	tooOld:       "results are not sent, because they are older than max_age",
	overtaken:    "results are not sent, because newer ones come before the line is free; raise its baud rate, or set max_fps on an edge",
	noLink:       "results are not sent, because the link is down or nobody is at its other end",
	noNumber:     "results are not sent, because they hold a value that is no number or is out of range",
	notBelow:     "landing targets are not sent, because they are not below the vehicle; check the camera's mount",
	noPose:       "landing targets go to PX4 as directions, which it uses only with a range finder, because the vehicle's attitude and position at capture are unknown",
	blind:        "obstacles are not sent, because every sector is unknown",
	uncalibrated: "flow is not sent, because it is in pixels only; give its source a calibration",
	notDown:      "flow is not sent, because its camera does not face down; check the mount",
	farApart:     "flow is not sent, because its frames are more than 0.5 s apart; check the camera's rate, and max_fps",
}

// remindEvery spaces the log's lines for one kind of loss.
const remindEvery = 30 * time.Second

// losses counts, and logs the totals: at the first of a kind, now and then, and at the end.
type losses struct {
	log *slog.Logger

	mu    sync.Mutex
	kinds [lossKinds]struct {
		count, told int
		at          time.Time
	}
}

func (l *losses) add(kind loss) {
	if kind == none {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	k := &l.kinds[kind]
	if k.count++; k.told == 0 || time.Since(k.at) >= remindEvery {
		l.tell(kind)
	}
}

func (l *losses) tell(kind loss) {
	if k := &l.kinds[kind]; k.count > k.told {
		k.told, k.at = k.count, time.Now()
		l.log.Warn(lossTexts[kind], "total", k.count)
	}
}

func (l *losses) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for kind := range lossKinds {
		l.tell(kind)
	}
}
