# The main job, for scripts/test-package, which makes the clip.
stages:
  cam: {type: file, path: clip.mp4}
  rect: {type: undistort, from: cam, calibration: lens.yaml}
  small: {type: resize, from: rect, size: 160x120}
  screen: {type: display, from: small, window: never, snapshot: last.png}
