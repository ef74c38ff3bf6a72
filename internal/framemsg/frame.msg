# A frame's stamps and results. Coordinates are pixels of the source's frame, and positions are
# metres in the camera's axes: x right, y down, z forward. Rotations are w, x, y, z.
std_msgs/Header header  # the capture time, and the source's name
uint64 seq
int64 time_ns  # on the source's own clock
bool live
bool has_attitude
float64[4] attitude  # from the vehicle's forward, right, down to north, east, down
bool has_height
float64 height
eglpipe_msgs/Target[<=1] target
eglpipe_msgs/Obstacles[<=1] obstacles
eglpipe_msgs/Flow[<=1] flow
eglpipe_msgs/Tag[] tags
eglpipe_msgs/Detection[] detections
eglpipe_msgs/Output[] outputs
================================================================================
MSG: std_msgs/Header
builtin_interfaces/Time stamp
string frame_id
================================================================================
MSG: builtin_interfaces/Time
int32 sec
uint32 nanosec
================================================================================
MSG: eglpipe_msgs/Pose
bool valid
float64[3] position
float64[4] rotation
================================================================================
MSG: eglpipe_msgs/Target
int64 id
float64[3] direction
float64 size  # radians
eglpipe_msgs/Pose pose
================================================================================
MSG: eglpipe_msgs/Obstacles
float64 min
float64 max
float32[72] distances  # clockwise from ahead; NaN is unknown, and infinity is clear
================================================================================
MSG: eglpipe_msgs/Flow
int64 interval_ns
float64[2] shift
float64[2] angle
bool calibrated
float64 quality
================================================================================
MSG: eglpipe_msgs/Tag
string stage
string family
int64 id
float64[8] corners  # x and y of each
eglpipe_msgs/Pose pose
================================================================================
MSG: eglpipe_msgs/Detection
string stage
string label
int64 class_id
float64 score
float64[4] box  # x0, y0, x1, y1
int64 track  # 0 if it is not tracked
================================================================================
MSG: eglpipe_msgs/Output
string stage
string name
int64[] shape
float32[] data
