// Package pipeline loads, checks, plans and runs a graph of stages. It imports no stage
// and no driver: stages bring their own, through [Spec].
//
// # Running a graph
//
// [Load] reads a [Graph] from a file, and [New] and [Graph.Add] build one in Go. [Graph.Run] runs
// it to its end; [Graph.Start] gives a [Run] to watch, stop or reload. A program puts its own frames
// in through an [Inlet], and takes frames out through a [Sink].
//
// # Writing a stage
//
// A [Stage] is a struct of settings. A [Source] opens a [Reader]. An [Operator] answers the planner
// with a [Contract], whose [Work] starts a [Worker] for each plan.
//
// # Threads
//
// Each source has a goroutine, and each chain of stages has one that is locked to its
// thread. All calls to one [Worker] come from its chain's goroutine.
package pipeline
