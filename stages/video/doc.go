// Package video compresses frames, and sends them over a network or writes them to files.
//
// An encoder belongs to its stage's thread, which waits for each frame's packet. The clients
// of an RTSP server have goroutines of their own, and that thread never waits for one.
package video
