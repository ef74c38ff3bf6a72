// Package vision holds the stages that find things in a frame, with libraries that are loaded at
// run time. They pass their input on, and add to its results.
//
// Each worker is used by one goroutine at a time.
package vision
