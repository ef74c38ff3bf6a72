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
    snapshot: ../out/camera.png
