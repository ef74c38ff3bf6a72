package gst

import "strings"

// MissingError says that no installed plugin does a job.
type MissingError struct {
	Name string // an element, or a media type such as video/x-h264
}

func (e *MissingError) Error() string {
	if strings.Contains(e.Name, "/") {
		return "GStreamer has no decoder for " + e.Name
	}
	return "GStreamer has no element " + e.Name
}

// ElementError is a failure in an element's own words, which begin with its name.
type ElementError struct{ Text string }

func (e *ElementError) Error() string { return e.Text }
