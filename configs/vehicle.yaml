# Sends a camera's frames to the workers of worker.yaml, joins their answers with the frames, and
# reports to ground.yaml. Each of the three may start first. docs/nats.md has the commands.
name: vehicle
stages:
  cam:
    type: camera
    size: 640x480
    fallback: test # remove before flying, so that a missing camera is an error
  uplink:
    type: nats-out
    from: cam
    url: &server nats://127.0.0.1:4222 # replace with your server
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
