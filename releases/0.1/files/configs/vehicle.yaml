name: vehicle
stages:
  cam:
    type: camera
    size: 640x480
    fallback: test
  uplink:
    type: nats-out
    from: cam
    url: &server nats://127.0.0.1:4222
    subject: drone1.frames
    send: jpeg
  found:
    type: nats-join
    from: cam
    url: *server
    subject: drone1.answers
    deadline: 300ms
  report:
    type: nats-out
    from: found
    url: *server
    subject: drone1.results
    send: results
