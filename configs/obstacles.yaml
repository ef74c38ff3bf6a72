# Obstacle avoidance: a stereo camera that sends both pictures in one frame, and the nearest
# obstacle in each direction to the autopilot. docs/obstacles.md explains it.
# No real autopilot has flown this file.
name: obstacles
stages:
  cam:
    type: camera
    size: 1280x480
    mount: {facing: forward, position: [0.1, -0.03, 0]} # of the left lens
  disparity:
    type: stereo
    from: cam
    layout: side-by-side
    calibration: calibration/stereo.yaml # an example: put your own camera's here
    disparities: 64
  metres:
    type: depth
    from: disparity
  near:
    type: obstacles
    from: metres
    max_range: 8
  autopilot:
    type: mavlink
    from: near
    to: udp://127.0.0.1:14550 # or serial:///dev/ttyTHS1?baud=921600
    autopilot: ardupilot # or px4
  colours:
    type: colormap
    from: {stage: metres, max_fps: 5}
    min: 0.4
    max: 8
    invert: true
  screen:
    type: display
    from: colours
    snapshot: ../out/depth.png # the last frame; paths are relative to this file
