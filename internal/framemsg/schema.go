// Package framemsg has the two messages that say all about frames but their pixels, for recordings,
// other processes and other machines. Both are stored, so fields may only be added, and to [Schema]
// only at the end of the outermost message. It trusts nothing that it parses.
package framemsg

import _ "embed" // the schema

// Type is the ROS 2 name of the message that [Append] writes.
const Type = "eglpipe_msgs/msg/Frame"

// Schema defines [Type], in the form that MCAP calls ros2msg.
//
//go:embed frame.msg
var Schema string
