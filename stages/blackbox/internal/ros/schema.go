package ros

import "strings"

// The definitions of the types of message, in the form that MCAP calls ros2msg: a type's fields, and
// then each type that it uses.
var (
	StringSchema = "string data\n"
	ImageSchema  = headed(`uint32 height
uint32 width
string encoding
uint8 is_bigendian
uint32 step
uint8[] data
`)
	CompressedImageSchema = headed("string format\nuint8[] data\n")
	CameraInfoSchema      = headed(`uint32 height
uint32 width
string distortion_model
float64[] d
float64[9] k
float64[9] r
float64[12] p
uint32 binning_x
uint32 binning_y
sensor_msgs/RegionOfInterest roi
`) + used("sensor_msgs/RegionOfInterest", `uint32 x_offset
uint32 y_offset
uint32 height
uint32 width
bool do_rectify
`)
)

func headed(fields string) string {
	return "std_msgs/Header header\n" + fields +
		used("std_msgs/Header", "builtin_interfaces/Time stamp\nstring frame_id\n") +
		used("builtin_interfaces/Time", "int32 sec\nuint32 nanosec\n")
}

func used(name, fields string) string {
	return strings.Repeat("=", 80) + "\nMSG: " + name + "\n" + fields
}
