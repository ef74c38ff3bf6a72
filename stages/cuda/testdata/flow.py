"""Films photos for the tests of flow, and times OpenCV at the same job."""
import json
import sys
import time

import cv2
import numpy as np


def shifted(photo, dx, dy):
    """Moves by the phase of each frequency, which shares nothing with bilinear sampling."""
    padded = np.pad(photo, 64, mode="reflect")
    fy, fx = np.fft.fftfreq(padded.shape[0])[:, None], np.fft.rfftfreq(padded.shape[1])
    return np.fft.irfft2(np.fft.rfft2(padded) * np.exp(-2j * np.pi * (fx * dx + fy * dy)), padded.shape)[64:-64, 64:-64]


def rays(size, lens):
    pixels = np.mgrid[: size[1], : size[0]][::-1].reshape(2, -1).T[:, None].astype(np.float64)
    k, d = np.array(lens["K"], float), np.array(lens["D"], float)
    if lens["Fisheye"]:
        flat = cv2.fisheye.undistortPoints(pixels, k, d[:4])
    else:
        flat = cv2.undistortPointsIter(pixels, k, d, None, None, (cv2.TERM_CRITERIA_COUNT, 30, 0))
    return np.dstack([flat.reshape(size[1], size[0], 2), np.ones(size[::-1])])


def film(job):
    photo = cv2.imread(job["Photo"], cv2.IMREAD_GRAYSCALE).astype(np.float64)
    width, height = size = job["Size"]["X"], job["Size"]["Y"]
    seen = job["Lens"] and rays(size, job["Lens"])
    for shot in job["Shots"]:
        if job["Lens"]:  # the photo lies on the plane z = 1, and the camera turns and moves
            ray = seen @ cv2.Rodrigues(np.array(shot["Turn"], float))[0].T
            x, y, z = shot["Move"]
            at = (ray[..., :2] / ray[..., 2:] * (1 - z) + (x, y)) * job["Lens"]["K"][0][0] + np.array(photo.shape[::-1]) / 2
            picture = cv2.remap(photo, at.astype(np.float32), None, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT)
        else:
            top, left = (photo.shape[0] - height) // 2, (photo.shape[1] - width) // 2
            picture = shifted(photo, *shot["Move"][:2])[top : top + height, left : left + width]
        sys.stdout.buffer.write(picture.round().clip(0, 255).astype(np.uint8).tobytes())


def race(path, width, height, across, down, levels, rounds):
    frames = np.fromfile(path, np.uint8).reshape(2, height, width)
    points = np.float32([[(i + 0.5) * width / across, (j + 0.5) * height / down] for j in range(down) for i in range(across)])
    start = time.perf_counter()
    for i in range(rounds):
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            frames[i % 2], frames[1 - i % 2], points, None, winSize=(16, 16), maxLevel=levels - 1, criteria=(3, 10, 0.01)
        )
        np.median((moved - points)[found[:, 0] == 1], axis=0)
    print((time.perf_counter() - start) / rounds * 1e9)


if sys.argv[1] == "film":
    film(json.loads(sys.argv[2]))
else:
    race(sys.argv[2], *map(int, sys.argv[3:]))
