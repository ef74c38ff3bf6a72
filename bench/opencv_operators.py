"""OpenCV's side of the operators, each in every way that may be its fastest.

Each line of input is a request in JSON, and gets a line of JSON in answer. "Open" takes a task
and lists its ways, "Apply" writes a way's last output to a file, and "Round" gives its mean
nanoseconds for a frame. Maps, tables and every buffer are made beforehand, and so are not timed.
"""
import base64
import json
import sys
import time

import cv2
import numpy as np


def image(width, height, pixel_bytes):
    if pixel_bytes == 2:
        return np.zeros((height, width), np.uint16)
    return np.zeros((height, width, pixel_bytes) if pixel_bytes > 1 else (height, width), np.uint8)


def geometry(t, like):
    m, to = np.array(t["Matrix"]), (t["OutWidth"], t["OutHeight"])
    x, y = np.meshgrid(np.arange(to[0], dtype=np.float32), np.arange(to[1], dtype=np.float32))
    maps = cv2.convertMaps(cv2.perspectiveTransform(np.dstack((x, y)), np.linalg.inv(m)), None, cv2.CV_16SC2)
    ways = {"remap": lambda a, b: cv2.remap(a, *maps, cv2.INTER_LINEAR, b)}
    if t["Job"] == "perspective":
        return ways | {"warpPerspective": lambda a, b: cv2.warpPerspective(a, m, to, b)}
    return ways | {"warpAffine": lambda a, b: cv2.warpAffine(a, m[:2], to, b)}


def debayer(t, like):
    # OpenCV names a pattern by its second row and column.
    code, narrow = cv2.COLOR_BayerBG2RGBA, like(np.uint8)
    if t["Bytes"] == 1:
        return {"cvtColor": lambda a, b: cv2.cvtColor(a, code, b)}
    return {"convertScaleAbs, cvtColor": lambda a, b: cv2.cvtColor(cv2.convertScaleAbs(a, narrow, 1 / 257), code, b)}


def magnitude(t, like):
    x, y, length = like(np.float32), like(np.float32), like(np.float32)
    return {"Sobel twice, magnitude, convertScaleAbs": lambda a, b: cv2.convertScaleAbs(
        cv2.magnitude(cv2.Sobel(a, cv2.CV_32F, 1, 0, x), cv2.Sobel(a, cv2.CV_32F, 0, 1, y), length), b)}


def slope(t, like):
    x = like(np.int16)
    return {"Sobel, convertScaleAbs": lambda a, b: cv2.convertScaleAbs(cv2.Sobel(a, cv2.CV_16S, 1, 0, x), b)}


def clahe(t, like):
    return {"CLAHE": cv2.createCLAHE(t["Keys"]["ClipLimit"], (8, 8)).apply}


def colormap(t, like):
    table = np.frombuffer(base64.b64decode(t["Palette"]), np.uint8).reshape(256, 1, 4)
    colours, rgb = table[..., :3].copy(), image(t["Width"], t["Height"], 3)
    return {"cvtColor, LUT": lambda a, b: cv2.LUT(cv2.cvtColor(a, cv2.COLOR_GRAY2RGBA, b), table, b),
            "applyColorMap, cvtColor": lambda a, b: cv2.cvtColor(cv2.applyColorMap(a, colours, rgb), cv2.COLOR_RGB2RGBA, b)}


def motion(t, like):
    model, background = [], like(np.uint8)

    def run(a, b):
        if not model:
            model.append(a.astype(np.float32))
        cv2.threshold(cv2.absdiff(a, cv2.convertScaleAbs(model[0], background), b), 25, 255, cv2.THRESH_BINARY, b)
        cv2.accumulateWeighted(a, model[0], 0.02)
        return [cv2.boundingRect(c) for c in cv2.findContours(b, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]]

    return {"absdiff, threshold, accumulateWeighted, findContours": run}


def ways_of(t):
    chains = {"turn": geometry, "affine": geometry, "perspective": geometry, "debayer": debayer, "magnitude": magnitude,
              "x": slope, "clahe": clahe, "colormap": colormap, "motion": motion}
    if t["Job"] in chains:
        return chains[t["Job"]](t, lambda dtype: np.zeros((t["Height"], t["Width"]), dtype))
    k = t["Keys"]
    side = 2 * k["Radius"] + 1
    square = np.ones((side, side), np.uint8)
    weights = cv2.getGaussianKernel(side, k["Sigma"], cv2.CV_32F)
    return {
        "crop": {"copyTo": lambda a, b: cv2.copyTo(a[k["Y"]:k["Y"] + t["OutHeight"], k["X"]:k["X"] + t["OutWidth"]], None, b)},
        "flip": {"flip": lambda a, b: cv2.flip(a, 1, b)},
        "quarter": {"rotate": lambda a, b: cv2.rotate(a, cv2.ROTATE_90_CLOCKWISE, b)},
        "gaussian": {"GaussianBlur": lambda a, b: cv2.GaussianBlur(a, (side, side), k["Sigma"], b),
                     "sepFilter2D": lambda a, b: cv2.sepFilter2D(a, -1, weights, weights, b)},
        "box": {"blur": lambda a, b: cv2.blur(a, (side, side), b)},
        "median": {"medianBlur": lambda a, b: cv2.medianBlur(a, side, b)},
        "erode": {"erode": lambda a, b: cv2.erode(a, square, b)},
        "open": {"morphologyEx": lambda a, b: cv2.morphologyEx(a, cv2.MORPH_OPEN, square, b)},
        "fixed": {"threshold": lambda a, b: cv2.threshold(a, k["Value"], 255, cv2.THRESH_BINARY, b)},
        "otsu": {"threshold": lambda a, b: cv2.threshold(a, 0, 255, cv2.THRESH_OTSU, b)},
        "adaptive": {"adaptiveThreshold": lambda a, b: cv2.adaptiveThreshold(
            a, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, side, k["Offset"], b)},
        "global": {"equalizeHist": cv2.equalizeHist},
    }[t["Job"]]


class Task:
    def __init__(self, t):
        cv2.setNumThreads(t["Threads"])
        self.clock = time.process_time_ns if t["CPUTime"] else time.perf_counter_ns
        one = image(t["Width"], t["Height"], t["Bytes"])
        self.file, self.ways = t["File"], ways_of(t)
        self.pictures = np.fromfile(self.file, one.dtype).reshape(-1, *one.shape)
        self.frames = [(self.pictures[i % len(self.pictures)].copy(), image(t["OutWidth"], t["OutHeight"], t["OutBytes"]))
                       for i in range(t["Frames"])]

    def apply(self, way):
        out = np.zeros_like(self.frames[0][1])
        for picture in self.pictures:
            self.ways[way](picture, out)
        out.tofile(self.file)

    def round(self, way):
        work, start = self.ways[way], self.clock()
        for picture, out in self.frames:
            work(picture, out)
        return (self.clock() - start) // len(self.frames)


for line in sys.stdin:
    (verb, argument), = json.loads(line).items()
    if verb == "Open":
        task = Task(argument)
        answer = list(task.ways)
    else:
        answer = {"Apply": task.apply, "Round": task.round}[verb](argument)
    print(json.dumps(answer), flush=True)
