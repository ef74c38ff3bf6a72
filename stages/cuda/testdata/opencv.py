"""Runs OpenCV for the operator tests.

The argument is a JSON file with a list of requests. Each has the bytes of a picture, their
shape, and an expression of `picture`. The results' bytes are printed as a JSON list.
"""
import base64
import json
import sys

import cv2
import numpy as np


def undistort(picture, fisheye, k, d, r, p):
    k, d, r, p = (np.array(m, np.float64) for m in (k, d, r, p))
    make_maps = cv2.fisheye.initUndistortRectifyMap if fisheye else cv2.initUndistortRectifyMap
    maps = make_maps(k, d[:4] if fisheye else d, r, p, picture.shape[1::-1], cv2.CV_32FC1)
    return cv2.remap(picture, *maps, cv2.INTER_LINEAR)


def answer(request):
    picture = np.frombuffer(base64.b64decode(request["Bytes"]), np.uint8).reshape(request["Shape"])
    result = eval(request["Call"], globals(), {"picture": picture})
    return base64.b64encode(result.tobytes()).decode()


with open(sys.argv[1], encoding="utf-8") as requests:
    json.dump([answer(request) for request in json.load(requests)], sys.stdout)
