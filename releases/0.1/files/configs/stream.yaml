stages:
  cam:
    type: camera
    fallback: test
  small:
    type: resize
    from: cam
    size: 1280x720
    fit: letterbox
  downlink:
    type: stream
    from: small
    listen: 127.0.0.1:8554
    path: /cam
    bitrate: 2M
