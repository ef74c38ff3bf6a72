"""The model of the motion stage, as docs/operators.md describes it, in OpenCV and NumPy.

The arguments are a file of gray8 frames, their width, height and rate, and min_area.
It writes the masks over the frames, and prints each frame's boxes as JSON.
"""
import json
import sys

import cv2
import numpy as np

f32 = np.float32
width, height, fps, min_area = map(json.loads, sys.argv[2:])
THRESHOLD, PEDESTAL, ELAPSED, NEAR = f32(16), f32(255 / 16), f32(1 / fps), np.ones((3, 3))
side = next((s for s in (4, 8) if max(width, height) // s <= 320), 16)
across, down = width // side, height // side


def median(values):
    return np.sort(np.floor(values.clip(0, 255) + f32(0.5)), axis=None)[values.size // 2]


def enlarge(cells):
    whole = cv2.resize(cells, None, fx=side, fy=side, interpolation=cv2.INTER_NEAREST)
    return cv2.copyMakeBorder(whole, 0, height % side, 0, width % side, cv2.BORDER_REPLICATE)


def boxes(moved):
    count, labels = cv2.connectedComponents(cv2.dilate(moved, NEAR))
    blobs = (enlarge(moved * (labels == i)) for i in range(1, count))
    found = (cv2.boundingRect(blob) for blob in blobs if cv2.countNonZero(blob) >= min_area)
    return sorted([x - 0.5, y - 0.5, x + w - 0.5, y + h - 0.5] for x, y, w, h in found)


results, before = [], None
for picture in np.memmap(sys.argv[1], np.uint8).reshape(-1, height, width):
    now = cv2.resize(f32(picture[:down * side, :across * side]), (across, down), interpolation=cv2.INTER_AREA)
    step = 1 if before is None else median(cv2.absdiff(now, before) * (16 / THRESHOLD)) / 16
    if step >= 1:
        background, held, seconds = now.copy(), now, np.zeros_like(now)
    else:
        gain = (median(((now + PEDESTAL) / (background + PEDESTAL) - 1) * 512 + 128) - 128) / 512 + 1
        background, held = (((v + PEDESTAL) * f32(gain) - PEDESTAL).clip(0, 255) for v in (background, held))
    limit = THRESHOLD * f32(max(7 * step, 1))
    moved = (now < cv2.erode(background, NEAR) - limit) | (now > cv2.dilate(background, NEAR) + limit)
    steady = moved & (cv2.absdiff(now, held) <= limit)
    held, seconds = np.where(steady, held, now), (seconds + ELAPSED) * steady
    background[seconds >= 1] = now[seconds >= 1]
    moved &= seconds < 1
    background += (now - background) * ELAPSED * ~moved
    before, mask = now, np.uint8(moved) * 255
    picture[:] = enlarge(mask)
    results.append(boxes(mask))
json.dump(results, sys.stdout)
