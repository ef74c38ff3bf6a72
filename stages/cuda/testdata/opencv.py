"""Runs OpenCV for the operator tests.

The argument is a JSON file with a list of requests. Each has the planes of a picture, and an
expression of `planes` or `picture`, which is all of them as one array. An expression gives an
array, or a list of planes. The results' bytes are printed as a JSON list.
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


def warp(picture, matrix, size, black):
    matrix = np.array(matrix, np.float64)
    call = cv2.warpAffine if len(matrix) == 2 else cv2.warpPerspective
    return call(picture, matrix, size, flags=cv2.INTER_LINEAR, borderValue=black)


def debayer(picture, pattern, bits, black, gains, gamma):
    # OpenCV names a pattern by its second row, from the second column.
    code = getattr(cv2, "COLOR_Bayer" + pattern[:1:-1].upper() + "2RGB")
    spare = 16 - bits if bits < 15 else 0  # so that OpenCV's rounding does not show
    colors = cv2.cvtColor(picture.astype(np.uint16) << spare, code) / 2**spare
    colors = np.clip((colors - black) / (2**bits - 1 - black) * gains, 0, 1) ** (1 / gamma)
    return np.rint(colors * 255).astype(np.uint8)


def plane(described):
    samples = np.frombuffer(base64.b64decode(described["Bytes"]), np.uint16 if described["Wide"] else np.uint8)
    return samples.reshape(described["Shape"])


def answer(request):
    planes = [plane(p) for p in request["Planes"]]
    picture, width = planes[0], planes[0].shape[1]
    if len(planes) > 1 and sum(p.size for p in planes) % width == 0:
        picture = np.concatenate([p.ravel() for p in planes]).reshape(-1, width)
    result = eval(request["Call"], {**globals(), "picture": picture, "planes": planes})
    return base64.b64encode(b"".join(p.tobytes() for p in (result if isinstance(result, list) else [result]))).decode()


with open(sys.argv[1], encoding="utf-8") as requests:
    json.dump([answer(request) for request in json.load(requests)], sys.stdout)
