# The first camera in a window. Without a camera, a test picture stands in; without a GPU,
# the CPU resizes; without a screen, the display draws offscreen.
name: camera
stages:
  cam:
    type: camera
    fallback: test
  small:
    type: resize
    from: cam
    size: 960x540
    fit: letterbox
  screen:
    type: display
    from: small
    snapshot: ../out/camera.png # the last frame; paths are relative to this file
