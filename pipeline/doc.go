// Package pipeline loads, checks, plans and runs a graph of stages. It imports no stage
// and no driver: stages bring their own, through [Spec].
//
// Each source has a goroutine, and each chain of stages has one that is locked to its
// thread. All calls to one [Worker] come from its chain's goroutine.
package pipeline
