package pipeline

import "github.com/eglpipe/eglpipe/frame"

// Plan says what a run does with a graph on a machine.
type Plan struct {
	Name    string  `json:"name,omitempty"`
	Backend Backend `json:"backend"`
	Machine string  `json:"machine"`
	Device  string  `json:"device"` // the GPU's name, or why the CPU is used
	// Stages are the graph's own, with every writer before its readers.
	Stages    []StagePlan `json:"stages"`
	Edges     []EdgePlan  `json:"edges"`
	PoolBytes int64       `json:"pool_bytes"`
	// Fallbacks repeats, with its owner, each note that says what could not be done as asked.
	Fallbacks []string `json:"fallbacks,omitempty"`
}

// StagePlan is one stage of a [Plan].
type StagePlan struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Format string `json:"format,omitempty"` // of the output
	// Thread is shared by the stages of one chain.
	Thread int `json:"thread"`
	// Copies counts a source's own passes over each frame.
	Copies int      `json:"copies_per_frame,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

// EdgePlan is one edge of a [Plan], as it really is.
type EdgePlan struct {
	From   string       `json:"from"`
	To     string       `json:"to"`
	Format string       `json:"format"` // as the reader gets it
	Memory frame.Memory `json:"memory"`
	Via    frame.Via    `json:"via"`
	// Fused says that both stages are one launch, so that these pixels are never stored.
	Fused bool `json:"fused"`
	// Copies counts a copy that several edges share on the first of them.
	Copies int    `json:"copies_per_frame"`
	Queue  int    `json:"queue"` // 0: the reader runs on the writer's thread
	OnFull OnFull `json:"on_full"`
	Note   string `json:"note"` // the reasons
}

// Stats is what a run has done so far.
type Stats struct {
	Backend Backend               `json:"backend"`
	Seconds float64               `json:"seconds"` // from the first frame to the last
	Stages  map[string]StageStats `json:"stages"`
	Edges   []EdgeStats           `json:"edges"`
}

// StageStats counts one stage's work.
type StageStats struct {
	State State `json:"state"`
	// Errors counts the failures that the run has outlived, and Error is the latest.
	Errors uint64 `json:"errors,omitempty"`
	Error  string `json:"error,omitempty"`

	Frames uint64  `json:"frames"`
	FPS    float64 `json:"fps"`
	// Busy is the time that its thread spent on a frame. Work on the GPU that nobody has
	// waited for yet counts towards the stage that does.
	Busy Spread `json:"busy_ms"`
	// Latency runs from the capture to the stage's finish.
	Latency Spread `json:"latency_ms"`
	// Skew is the time between the oldest and the newest of the frames that met in it.
	Skew *Spread `json:"skew_ms,omitempty"`
	// Copies counts the passes that a source declares for each frame, which it makes out of sight.
	Copies        uint64  `json:"copies,omitempty"`
	DriverDropped *uint64 `json:"driver_dropped,omitempty"` // for a source
	Progress      float64 `json:"progress,omitempty"`       // through a file, from 0 to 1
	// PeekCopies counts the copies that [Run.Peek] has made of its frames.
	PeekCopies uint64 `json:"preview_copies,omitempty"`
}

// EdgeStats counts what crossed one edge.
type EdgeStats struct {
	EdgePlan
	Frames  uint64 `json:"frames"` // that reached the reader
	Wait    Spread `json:"wait_ms"`
	Dropped uint64 `json:"dropped"`
	// DroppedBy has the reasons: queue_full, max_age, unmatched, stage_down, or the reader's own.
	DroppedBy map[string]uint64 `json:"dropped_by"`
	Skipped   uint64            `json:"skipped,omitempty"` // by its when
	// Copied and CopiedBytes are counted where the copies are made.
	Copied      uint64 `json:"copies"`
	CopiedBytes uint64 `json:"copied_bytes"`
}
