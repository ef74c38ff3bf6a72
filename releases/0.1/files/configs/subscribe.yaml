stages:
  cam:
    type: subscribe
    socket: /tmp/eglpipe-camera.sock
  screen:
    type: display
    from: cam
