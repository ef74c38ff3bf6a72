# Four cameras in one window. A test picture stands in for any that is missing at the start,
# and one that is unplugged later gets a marked tile. pipectl probe lists your devices.
name: wall
x-camera: &camera {type: camera, fallback: test}
stages:
  front: {<<: *camera, device: /dev/video0}
  back: {<<: *camera, device: /dev/video2}
  left: {<<: *camera, device: /dev/video4}
  right: {<<: *camera, device: /dev/video6}
  wall:
    type: mosaic
    from: [front, back, left, right]
    size: 1280x720
    labels: true
  clock:
    type: overlay
    from: wall
  screen:
    type: display
    from: clock
    snapshot: ../out/wall.png # the last frame; paths are relative to this file
