// Package link carries frames between the processes of one machine.
//
// A publisher's chain never waits for a subscriber of a live source. Each connection has a
// goroutine that listens to it, and each EGLStream one that makes the driver's calls, since
// some of those wait for the other process.
package link
