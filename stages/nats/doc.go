// Package nats carries frames and results between machines, through a NATS server. Live frames
// go by core NATS and may be dropped; a file's go by JetStream, and are not.
//
// Each stage has one connection, which a goroutine of its own makes and makes again. No thread
// of the graph waits for the network on behalf of a live frame, except in a [Join].
package nats
