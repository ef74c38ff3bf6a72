# Finds tags in the frames of vehicle.yaml. Start it as often as you like, on any machines: each
# frame goes to one that is idle.
name: worker
stages:
  frames:
    type: nats-in
    url: &server nats://127.0.0.1:4222 # replace with your server
    subject: drone1.frames
    group: tags
  tags:
    type: apriltag
    from: frames
  answer:
    type: nats-out
    from: tags
    url: *server
    subject: drone1.answers
    send: results
