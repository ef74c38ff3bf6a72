// Package blackbox records frames, camera models and results in MCAP files, and plays such files and
// ROS 2 bags as a source.
//
// A recording's thread only copies a frame, or makes a JPEG of it. A second goroutine compresses and
// writes, each open file has one that waits for the disk, and a ring has one that waits for triggers.
package blackbox
