# Shares a camera with other processes. Run subscribe.yaml beside it, as often as you like.
stages:
  cam:
    type: camera
    fallback: test
  out:
    type: publish
    from: cam
    socket: /tmp/eglpipe-camera.sock
