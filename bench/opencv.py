"""OpenCV's side of the CPU comparisons.

The argument is a task, in JSON. Each line of input gets a line of JSON in answer: "smooth"
the output for the smooth picture, and "round" the mean nanoseconds for a random frame.
Maps are in fixed point. They and every buffer are made beforehand, and so are not timed.
"""
import base64
import json
import sys
import time

import cv2
import numpy as np

task = json.loads(sys.argv[1])
size, to = tuple(task["size"]), tuple(task["to"])
k, d = np.array(task["k"]), np.array(task["d"])
cv2.setNumThreads(task["threads"])


def picture(of):
    return np.zeros((of[1], of[0], 3), np.uint8)


def tensor():
    return np.zeros((3 * to[1], to[0]), np.float32)


def camera(of):
    """Returns the intrinsics of the frame resized to a size."""
    x, y = of[0] / size[0], of[1] / size[1]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]]) @ k


def maps(target):
    return cv2.initUndistortRectifyMap(k, d, None, camera(target), target, cv2.CV_16SC2)


rgb, small = picture(size), picture(to)
split = np.zeros((3, to[1], to[0]), np.uint8)
fractions = np.arange(256, dtype=np.float32) / 255


def to_rgb(nv12, out):
    return cv2.cvtColor(nv12, cv2.COLOR_YUV2RGB_NV12, out)


def to_tensor(pixels, out):
    # This is quicker than blobFromImage, or multiplying in OpenCV or NumPy.
    cv2.split(pixels, list(split))
    cv2.LUT(split.reshape(out.shape), fractions, out)


# Each way returns a maker of outputs, and a function that fills one from a frame.
def convert():
    return lambda: picture(size), to_rgb


def resize():
    return lambda: picture(to), lambda nv12, out: cv2.resize(to_rgb(nv12, rgb), to, out)


def chain():
    full, undistorted = maps(size), picture(size)

    def run(nv12, out):
        cv2.remap(to_rgb(nv12, rgb), *full, cv2.INTER_LINEAR, undistorted)
        to_tensor(cv2.resize(undistorted, to, small), out)

    return tensor, run


def direct():
    straight = maps(to)
    return tensor, lambda nv12, out: to_tensor(cv2.remap(to_rgb(nv12, rgb), *straight, cv2.INTER_LINEAR, small), out)


def load(name):
    return np.fromfile(task[name], np.uint8).reshape(-1, size[0])


def timed_round():
    start = time.perf_counter_ns()
    for nv12, out in frames:
        work(nv12, out)
    return (time.perf_counter_ns() - start) // len(frames)


def smooth():
    out = new_output()
    work(load("smooth"), out)
    return base64.b64encode(out.tobytes()).decode()


new_output, work = {way.__name__: way for way in (convert, resize, chain, direct)}[task["way"]]()
frames = [(load("random"), new_output()) for _ in range(task["frames"])]
timed_round()  # touches every page
for request in sys.stdin:
    print(json.dumps({"smooth": smooth, "round": timed_round}[request.strip()]()), flush=True)
