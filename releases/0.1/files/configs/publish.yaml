stages:
  cam:
    type: camera
    fallback: test
  out:
    type: publish
    from: cam
    socket: /tmp/eglpipe-camera.sock
